//! Properties of the parsers of `--vary`, `--find-limit` and `--tolerance`, and of the search's steps.

use proptest::prelude::*;
use stampede::result::{Share, TimeTolerance};
use stampede::scenario::{Amount, Axis, Overrides, Range, Source, Span};
use stampede::time::Time;

const NEAR_MISSES: &str = r"([a-z.]{0,3}=)?([0-9]{1,3}|[0-9]{25}|\.\.|[-+.,=%_ e]|ms|s|h|y|inf|nan|\PC){0,8}";

/// Halves the range until the search would end, and returns what is left of it and the steps taken.
fn close_in(range: &str, limit: f64) -> (f64, f64, usize) {
    let (source, overrides, range) = (Source::new("", ""), Overrides::default(), range.parse::<Range>().unwrap());
    let span = Span::new(&source, &overrides, &range).unwrap();
    let (mut low, mut high, mut steps) = (range.low, range.high, 0);
    while let Some(middle) = span.between(low, high) {
        span.at(middle).unwrap();
        *if middle.number() <= limit { &mut low } else { &mut high } = middle;
        steps += 1;
    }
    (low.number(), high.number(), steps)
}

proptest! {
    #![proptest_config(crate::support::seeded(1000))]

    #[test]
    fn whatever_is_accepted_reads_back_from_how_it_is_shown(text in NEAR_MISSES) {
        if let Ok(axis) = text.parse::<Axis>() {
            prop_assert_eq!(axis.to_string().parse(), Ok(axis));
        }
        if let Ok(range) = text.parse::<Range>() {
            prop_assert!(0.0 <= range.low.number() && range.low.number() < range.high.number());
            prop_assert_eq!(range.to_string().parse(), Ok(range));
        }
        if let Ok(tolerance) = text.parse::<TimeTolerance>() {
            prop_assert!(tolerance.share.percent.is_finite() && tolerance.share.percent.is_sign_positive());
            prop_assert_eq!(tolerance.to_string().parse(), Ok(tolerance));
        }
    }

    #[test]
    fn a_list_keeps_its_values_in_order(values in prop::collection::vec("[1-9][0-9]{0,4}(ms)?|[a-z]{1,5}", 1..9), gap in " ?") {
        let axis = format!("db.latency{gap}={gap}{}", values.join(&format!(",{gap}"))).parse();
        prop_assert_eq!(axis, Ok(Axis { key: "db.latency".to_owned(), values }));
    }

    #[test]
    fn a_range_keeps_its_ends_and_their_order(low in 0..1_000_000_u64, more in 1..1_000_000_u64, gap in " ?") {
        let high = low + more;
        let range: Range = format!("k={low}{gap}us{gap}..{gap}{high}us").parse().unwrap();
        prop_assert_eq!([range.low, range.high], [low, high].map(|end| Amount::Time(Time::micros(end))));
        let range: Range = format!("k={low}.5..{high}").parse().unwrap();
        prop_assert_eq!([range.low, range.high], [low as f64 + 0.5, high as f64].map(Amount::Number));
        let reversed = format!("k={high}..{low}").parse::<Range>();
        prop_assert!(reversed.is_err());
    }

    #[test]
    fn a_tolerance_takes_its_parts_in_any_order(percent in 0.001..500.0_f64, millis in 0..9999_u64) {
        let (share, floor) = (Share { percent }, Time::millis(millis));
        for (text, read) in [
            (format!("{percent}%,{millis}ms"), TimeTolerance { share, floor }),
            (format!("{millis} ms, {percent} %"), TimeTolerance { share, floor }),
            (format!("{percent}%"), TimeTolerance { share, ..TimeTolerance::DEFAULT }),
            (format!("{millis}ms"), TimeTolerance { floor, ..TimeTolerance::DEFAULT }),
        ] {
            prop_assert_eq!(text.parse(), Ok(read));
        }
        for text in [format!("{percent}"), format!("-{percent}%"), format!("{millis},5%"), format!("1%,{percent}%")] {
            prop_assert!(text.parse::<TimeTolerance>().is_err(), "{}", text);
        }
    }

    #[test]
    fn a_search_closes_in_on_any_limit_in_few_steps(exponent in 0.0..6.0_f64) {
        let limit = 10_f64.powf(exponent);
        for range in ["db.latency=1us..1h", "load.spread=0..1h", "load.rate=0.5..1e6", "load.requests=1..1e7"] {
            let (low, high, steps) = close_in(range, limit);
            let is_close = high <= low * 1.02 || range.contains("requests") && high == low + 1.0;
            prop_assert!(low <= limit && limit < high && is_close && steps <= 20, "{}: {}..{} in {}", range, low, high, steps);
        }
        prop_assert!(close_in("load.zipf=0..10", 0.0).2 <= 20);
    }
}
