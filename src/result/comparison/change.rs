//! Judges one metric of one contender.

use serde::Serialize;

use super::{Tolerances, noise};
use crate::metric::Metric::{self, *};
use crate::metric::Unit;
use crate::result::{StrategyResult, Summary};

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub metric: Metric,
    /// `None` if no valid trial measured it.
    pub base: Option<Sample>,
    pub new: Option<Sample>,
    pub judgement: Judgement,
    /// Whether it is one of [`Change::GATES`], and rose or was lost.
    pub regression: bool,
}

/// One run's values of a metric, from its valid trials.
#[derive(Clone, Debug, Serialize)]
pub struct Sample {
    /// The median or, of a count, the mean: a stampede in one trial of five must show.
    pub value: f64,
    pub min: f64,
    pub max: f64,
    pub trials: Vec<f64>,
    /// Whether it is mostly send lag.
    pub upper_bound: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Judgement {
    /// It is within the tolerance.
    Same,
    Rose,
    Fell,
    /// It passed the tolerance, and trials differ as much among themselves.
    Noise,
    /// It passed the tolerance, and no test could tell that from noise.
    TooFewTrials,
    /// It passed the tolerance, and the higher figure is mostly send lag.
    UpperBound,
    /// The base measured it, and the new run did not, or in at most half of its trials.
    Lost,
    /// Only the new run measured it.
    Gained,
}

impl Sample {
    fn of(strategy: &StrategyResult, metric: Metric) -> Option<Self> {
        let (Summary { median, min, max }, trials) = (strategy.summary(metric)?, strategy.values(metric));
        let mean = trials.iter().sum::<f64>() / trials.len() as f64;
        let value = if metric.unit() == Unit::Count { mean } else { median };
        Some(Self { value, min, max, trials, upper_bound: strategy.is_upper_bound(metric) })
    }
}

impl Change {
    /// The metrics in which a rise is a regression.
    pub const GATES: [Metric; 11] =
        [DbHits, Empty, Errors, Timeouts, Outdated, P50Ms, P90Ms, P99Ms, P999Ms, WorstP99Ms, RecoveryMs];

    /// Whether the noise test could find a shift, if there were one.
    pub fn has_enough_trials(&self) -> bool {
        let both = self.base.as_ref().zip(self.new.as_ref());
        both.is_none_or(|(base, new)| noise::allowed_inversions(base.trials.len(), new.trials.len()).is_some())
    }

    /// `None` if neither run measured it.
    pub(super) fn of(
        metric: Metric,
        before: &StrategyResult,
        after: &StrategyResult,
        tolerances: Tolerances,
        paired: bool,
    ) -> Option<Self> {
        let (base, new) = (Sample::of(before, metric), Sample::of(after, metric));
        let judgement = match (&base, &new) {
            (None, None) => return None,
            (None, _) => Judgement::Gained,
            (Some(base), Some(new))
                if base.trials.len() < before.valid_trials().count()
                    || new.trials.len() * 2 > after.valid_trials().count() =>
            {
                match metric.unit() {
                    Unit::Count => judge_count(base, new, tolerances),
                    Unit::Millis | Unit::PerSecond => judge_time(base, new, tolerances, paired),
                }
            }
            _ => Judgement::Lost,
        };
        let regression = Self::GATES.contains(&metric) && matches!(judgement, Judgement::Rose | Judgement::Lost);
        Some(Self { metric, base, new, judgement, regression })
    }
}

fn judge_count(base: &Sample, new: &Sample, tolerances: Tolerances) -> Judgement {
    match new.value {
        value if !tolerances.count.is_passed(base.value, value) => Judgement::Same,
        value if value > base.max => Judgement::Rose,
        value if value < base.min || new.max < base.value => Judgement::Fell,
        _ => Judgement::Noise,
    }
}

fn judge_time(base: &Sample, new: &Sample, tolerances: Tolerances, paired: bool) -> Judgement {
    let (low, high, moved) =
        if new.value > base.value { (base, new, Judgement::Rose) } else { (new, base, Judgement::Fell) };
    if !tolerances.time.is_passed(base.value, new.value) {
        return Judgement::Same;
    }
    if high.upper_bound {
        return Judgement::UpperBound;
    }
    if paired && low.trials.iter().zip(&high.trials).all(|(low, high)| low < high) {
        return moved;
    }
    match noise::is_higher(&high.trials, &low.trials) {
        Some(true) => moved,
        Some(false) => Judgement::Noise,
        None => Judgement::TooFewTrials,
    }
}
