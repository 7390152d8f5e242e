//! HdrHistogram's percentile table, in milliseconds. One table is one contender.

use hdrhistogram::Histogram;

use super::overview;
use crate::result::RunResult;
use crate::words::printable;

const HEADER: &str = "       Value     Percentile TotalCount 1/(1-Percentile)\n\n";
/// Rows for each halving of the distance to 100%.
const TICKS: u32 = 5;

/// A plotter would join these into one curve, which is why `--out` gives each a file.
pub fn render(result: &RunResult) -> String {
    tables(result).map(|(_, table)| table).collect::<Vec<_>>().join("\n")
}

pub fn tables(result: &RunResult) -> impl Iterator<Item = (&str, String)> {
    result.strategies.iter().map(|strategy| {
        let (valid, all) = (strategy.valid_trials().count(), strategy.trials.len());
        let title = format!("{}: latency in ms, from {valid} valid of {all} trials", strategy.name);
        let comments = [title].into_iter().chain(overview::warnings(result));
        let comments: String = comments.map(|comment| format!("#[{}]\n", printable(&comment))).collect();
        (strategy.name.as_str(), comments + HEADER + &table(strategy.latencies().micros()))
    })
}

fn table(micros: &Histogram<u64>) -> String {
    if micros.is_empty() {
        return String::new();
    }
    let ms = |micros: f64| micros / 1e3;
    let (mut table, mut so_far) = (String::new(), 0);
    for step in micros.iter_quantiles(TICKS) {
        let quantile = step.quantile_iterated_to();
        so_far += step.count_since_last_iteration();
        table += &format!("{:12.3} {quantile:2.12} {so_far:10}", ms(step.value_iterated_to() as f64));
        table += &if quantile < 1.0 { format!(" {:14.2}\n", 1.0 / (1.0 - quantile)) } else { "\n".to_owned() };
    }
    let sub_buckets = micros.distinct_values() * 2 / (usize::from(micros.buckets()) + 1);
    table += &format!("#[Mean    = {:12.3}, StdDeviation   = {:12.3}]\n", ms(micros.mean()), ms(micros.stdev()));
    table += &format!("#[Max     = {:12.3}, Total count    = {:12}]\n", ms(micros.max() as f64), micros.len());
    table + &format!("#[Buckets = {:12}, SubBuckets     = {sub_buckets:12}]\n", micros.buckets())
}
