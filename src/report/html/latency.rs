//! Latency distributions laid over one another: as histograms, and as percentile curves.

use maud::{Markup, html};

use super::axis::{Axis, short_time};
use super::chart::Chart;
use super::palette::Pen;
use crate::report::histogram::LogAxis;
use crate::result::Latencies;
use crate::words::count;

const BINS: usize = 72;
/// The percentile axis counts nines: 1 is p90, 2 is p99.
const NINES: f64 = 4.0;
const CURVE_POINTS: u32 = 120;

/// The axes that all of a page's distributions share.
pub struct LatencyAxes {
    bins: LogAxis,
    time: Axis,
    nines: Axis,
}

impl LatencyAxes {
    /// `None` if there is no latency at all.
    pub fn covering<'a>(all: impl IntoIterator<Item = &'a Latencies>) -> Option<Self> {
        let bins = LogAxis::covering(all)?;
        let time = Axis::log(bins.ticks().next()?, bins.ticks().last()?, short_time);
        let ticks = [(2_f64.log10(), "p50"), (1.0, "p90"), (2.0, "p99"), (3.0, "p99.9"), (NINES, "p99.99")];
        Some(Self { bins, time, nines: Axis::labelled(0.0, NINES, ticks.map(|(at, label)| (at, label.to_owned()))) })
    }

    pub fn histograms(&self, series: &[(&Pen, &Latencies)]) -> Markup {
        let shares = |latencies: &Latencies| {
            let total = latencies.micros().len().max(1) as f64;
            self.bins.bins(latencies, BINS).into_iter().map(|requests| requests as f64 * 100.0 / total).collect()
        };
        let shares: Vec<Vec<f64>> = series.iter().map(|(_, latencies)| shares(latencies)).collect();
        let tallest = shares.iter().flatten().copied().fold(0.0, f64::max);
        let y = Axis::rounded(tallest, 1.0, |share| format!("{}%", count(share)));
        let x =
            Axis::labelled(0.0, 1.0, self.time.ticks.iter().map(|(ms, label)| (self.time.place(*ms), label.clone())));
        let chart = Chart { x: &x, y: &y };
        let shapes = html! {
            @for ((pen, _), shares) in series.iter().zip(shares) {
                path class={ "histogram " (pen.class) } d=(chart.columns(shares, |bin| bin as f64 / BINS as f64)) {}
            }
        };
        html! {
            figcaption { "Share of requests, by latency (log scale)" }
            (chart.draw("Latency histograms", shapes))
        }
    }

    pub fn percentiles(&self, series: &[(&Pen, &Latencies)]) -> Markup {
        let chart = Chart { x: &self.nines, y: &self.time };
        let shapes = html! {
            @for (pen, latencies) in series { path class={ "curve " (pen.class) } d=(chart.line(curve(latencies))) {} }
        };
        html! {
            figcaption { "Latency (log scale), by percentile" }
            (chart.draw("Latency by percentile", shapes))
        }
    }
}

/// Nines and milliseconds, without the points in the middle of a level stretch.
fn curve(latencies: &Latencies) -> Vec<(f64, f64)> {
    let point = |step| {
        let nines = NINES * f64::from(step) / f64::from(CURVE_POINTS);
        Some((nines, latencies.quantile_ms(1.0 - 10_f64.powf(-nines))?))
    };
    let points: Vec<(f64, f64)> = (0..=CURVE_POINTS).filter_map(point).collect();
    let levels = points.chunk_by(|a, b| (b.1 / a.1 - 1.0).abs() < 1e-9);
    levels.flat_map(|level| [level[0], level[level.len() - 1]]).collect()
}
