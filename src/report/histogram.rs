//! Latencies sorted into bins on one logarithmic axis that all contenders share.

use crate::result::Latencies;

pub struct LogAxis {
    /// It runs from 10^`first` to 10^`last` milliseconds.
    first: i32,
    last: i32,
}

impl LogAxis {
    /// Whole decades that hold every latency. `None` if there is none.
    pub fn covering<'a>(all: impl IntoIterator<Item = &'a Latencies>) -> Option<Self> {
        let ends = all.into_iter().flat_map(|latencies| [latencies.quantile_ms(0.0), latencies.quantile_ms(1.0)]);
        let decades: Vec<i32> = ends.flatten().map(|ms| ms.max(0.001).log10().floor() as i32).collect();
        Some(Self { first: *decades.iter().min()?, last: decades.iter().max()? + 1 })
    }

    /// From 0 at the left end to 1 at the right.
    pub fn position(&self, ms: f64) -> f64 {
        ((ms.log10() - f64::from(self.first)) / f64::from(self.last - self.first)).clamp(0.0, 1.0)
    }

    /// The powers of ten, in milliseconds.
    pub fn ticks(&self) -> impl Iterator<Item = f64> + use<> {
        (self.first..=self.last).map(|decade| 10_f64.powi(decade))
    }

    pub fn bins(&self, latencies: &Latencies, count: usize) -> Vec<u64> {
        let mut bins = vec![0; count];
        for (ms, requests) in latencies.counts_ms() {
            bins[((self.position(ms) * count as f64) as usize).min(count - 1)] += requests;
        }
        bins
    }
}
