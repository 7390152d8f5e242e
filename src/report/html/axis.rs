//! Maps values to places along a chart's side, and picks the few that get a label.

use crate::words::{count, millis};

/// More labels than this collide on a phone.
pub const MOST_TICKS: usize = 5;
/// Values that differ by this factor or more go on a logarithmic axis.
const WIDE: f64 = 30.0;

pub type Label = fn(f64) -> String;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    /// Gives the first hundredth of the range a tenth of the room.
    Root,
    Log,
}

pub struct Axis {
    pub scale: Scale,
    low: f64,
    pub high: f64,
    /// Values, with their labels.
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// From 0 to exactly `high`.
    pub fn linear(high: f64, label: Label) -> Self {
        Self::stepped(high, round_step(high / MOST_TICKS as f64 * 1.001), label)
    }

    /// From 0 to the first round value that is `high` or more. No step is less than `least_step`.
    pub fn rounded(high: f64, least_step: f64, label: Label) -> Self {
        let step = round_step(high / 3.0).max(least_step);
        Self::stepped((high / step).ceil().max(1.0) * step, step, label)
    }

    fn stepped(high: f64, step: f64, label: Label) -> Self {
        let values = (0..MOST_TICKS).map(|tick| tick as f64 * step).filter(|&value| value <= high * 1.000_001);
        Self { scale: Scale::Linear, low: 0.0, high, ticks: values.map(|value| (value, label(value))).collect() }
    }

    /// From 0 to exactly `high`.
    pub fn root(high: f64, label: Label) -> Self {
        let mut axis = Self { scale: Scale::Root, ..Self::linear(high, label) };
        let mut values = vec![0.0];
        for least in [0.03, 0.18, 0.5].map(|share| round_step(high * share)) {
            if least <= high && values.last().is_some_and(|&last| axis.place(least) - axis.place(last) > 0.16) {
                values.push(least);
            }
        }
        axis.ticks = values.into_iter().map(|value| (value, label(value))).collect();
        axis
    }

    /// The whole decades that hold `low` and `high`.
    pub fn log(low: f64, high: f64, label: Label) -> Self {
        let first = low.max(1e-9).log10().floor() as i32;
        let last = (high.min(1e18).log10().ceil() as i32).max(first + 1);
        let decades = (first..=last).step_by(((last - first + 1) as usize).div_ceil(MOST_TICKS + 1));
        let ticks = decades.map(|decade| 10_f64.powi(decade)).map(|value| (value, label(value))).collect();
        Self { scale: Scale::Log, low: 10_f64.powi(first), high: 10_f64.powi(last), ticks }
    }

    /// Logarithmic if the values are far apart, with a decade of its own for any zero; otherwise linear.
    pub fn fitting(values: impl Iterator<Item = f64> + Clone, least_step: f64, label: Label) -> Self {
        let low = values.clone().filter(|&value| value > 0.0).fold(f64::INFINITY, f64::min);
        let high = values.clone().fold(0.0, f64::max);
        if high < low * WIDE {
            return Self::rounded(high, least_step, label);
        }
        let has_zero = { values }.any(|value| value == 0.0);
        let mut axis = Self::log(if has_zero { low / 10.0 } else { low }, high, label);
        if has_zero {
            axis.ticks[0].1 = label(0.0);
        }
        axis
    }

    /// From `low` to `high`, with these labels and no others.
    pub fn labelled(low: f64, high: f64, ticks: impl IntoIterator<Item = (f64, String)>) -> Self {
        Self { scale: Scale::Linear, low, high, ticks: ticks.into_iter().collect() }
    }

    /// From 0 at the low end to 1 at the high end.
    pub fn place(&self, value: f64) -> f64 {
        let bend = |value: f64| match self.scale {
            Scale::Linear => value,
            Scale::Root => value.sqrt(),
            Scale::Log => value.ln(),
        };
        let place = (bend(value.max(self.low)) - bend(self.low)) / (bend(self.high) - bend(self.low));
        if place.is_nan() { 0.0 } else { place.clamp(0.0, 1.0) }
    }

    /// For an attribute of an SVG element.
    pub fn percent(&self, value: f64) -> String {
        percent(self.place(value))
    }

    /// What a caption must add.
    pub fn remark(&self) -> &'static str {
        match self.scale {
            Scale::Linear => "",
            Scale::Root => ", square-root scale",
            Scale::Log => ", log scale",
        }
    }
}

pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 100.0)
}

/// The least of 1, 2 or 5 times a power of ten that is `least` or more.
fn round_step(least: f64) -> f64 {
    let decade = 10_f64.powf(least.max(0.001).log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * decade).find(|&step| step >= least).unwrap_or(10.0 * decade)
}

/// A count in few enough characters for a margin.
pub fn short_count(number: f64) -> String {
    match number {
        1e9.. => format!("{}G", count(number / 1e9)),
        1e6.. => format!("{}M", count(number / 1e6)),
        1e5.. => format!("{}k", count(number / 1e3)),
        _ => count(number),
    }
}

/// Milliseconds in few enough characters for a margin.
pub fn short_time(ms: f64) -> String {
    match ms {
        0.0 => "0".to_owned(),
        ..0.1 => format!("{} µs", count((ms * 1e6).round() / 1e3)),
        _ => millis(ms),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn labels(axis: Axis) -> Vec<String> {
        axis.ticks.into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn labels_are_round_and_have_units() {
        assert_eq!(labels(Axis::linear(2750.0, short_time)), ["0", "1 s", "2 s"]);
        assert_eq!(labels(Axis::rounded(5000.0, 1.0, short_count)), ["0", "2,000", "4,000", "6,000"]);
        assert_eq!(labels(Axis::rounded(0.0, 1.0, short_count)), ["0", "1"]);
        assert_eq!(labels(Axis::log(0.02, 30.0, short_time)), ["10 µs", "0.1 ms", "1 ms", "10 ms", "100 ms"]);
        assert_eq!(labels(Axis::fitting([0.0, 1.0, 90.0].into_iter(), 1.0, short_count)), ["0", "1", "10", "100"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn labels_keep_their_distance_at_any_size(decades in -2.0..8.0_f64, spread in 0.0..9.0_f64) {
            let high = 10_f64.powf(decades);
            let log = Axis::log(high / 10_f64.powf(spread), high, short_time);
            for axis in [Axis::linear(high, short_time), Axis::rounded(high, 0.0, short_time), Axis::root(high, short_time), log] {
                prop_assert!(axis.ticks.len() >= 2 && axis.high >= high * 0.999_999);
                for pair in axis.ticks.windows(2) {
                    prop_assert!(axis.place(pair[1].0) - axis.place(pair[0].0) > 0.16, "{:?}", axis.ticks);
                }
            }
        }
    }
}
