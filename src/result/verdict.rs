//! Holds checks against what was measured.

use serde::{Deserialize, Serialize};

use super::{StrategyResult, median};
use crate::metric::{Bound, Check, Operand, Subject, Unit};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub check: Check,
    /// Whom the check's left side stood for. A check on `*` has a verdict for each contender.
    pub strategy: String,
    pub status: Status,
    /// The two sides: of a failing trial, for a count, and otherwise their medians.
    pub left: Option<f64>,
    pub right: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Passed,
    Failed,
    /// It names a contender that was left out of the run.
    Skipped,
}

impl Verdict {
    /// The check, with the contender's name in place of any `*`.
    pub fn title(&self) -> String {
        let mut check = self.check.clone();
        check
            .subjects_mut()
            .filter(|subject| **subject == Subject::Every)
            .for_each(|every| *every = Subject::Named(self.strategy.clone()));
        check.to_string()
    }

    /// What was measured, in a few words.
    pub fn detail(&self) -> String {
        let show = |value| self.check.left.metric.show(Some(value));
        match (self.status, self.left, self.right, &self.check.right) {
            (Status::Skipped, ..) => "not in this run".to_owned(),
            (_, Some(left), _, Bound::Number(_)) => show(left),
            (_, Some(left), Some(right), _) => format!("{} against {}", show(left), show(right)),
            _ => "not measured".to_owned(),
        }
    }
}

pub fn judge(checks: &[Check], strategies: &[StrategyResult]) -> Vec<Verdict> {
    let verdicts = |check: &Check| match &check.left.subject {
        Subject::Every => strategies.iter().map(|strategy| verdict(check, &strategy.name, strategies)).collect(),
        Subject::Named(name) => vec![verdict(check, name, strategies)],
    };
    checks.iter().flat_map(verdicts).collect()
}

fn verdict(check: &Check, subject: &str, strategies: &[StrategyResult]) -> Verdict {
    let verdict = |status, sides: Option<(f64, f64)>| Verdict {
        check: check.clone(),
        strategy: subject.to_owned(),
        status,
        left: sides.map(|sides| sides.0),
        right: sides.map(|sides| sides.1),
    };
    let Some(trials) = sides_by_trial(check, subject, strategies) else { return verdict(Status::Skipped, None) };
    let Some(trials) = trials.into_iter().collect::<Option<Vec<_>>>() else { return verdict(Status::Failed, None) };

    let holds = |&(left, right): &(f64, f64)| check.relation.holds(left, right);
    let (lefts, rights): (Vec<f64>, Vec<f64>) = trials.iter().copied().unzip();
    let failing_count = trials.into_iter().find(|sides| check.left.metric.unit() == Unit::Count && !holds(sides));
    let sides = failing_count.or(median(&lefts).zip(median(&rights)));
    verdict(if sides.as_ref().is_some_and(holds) { Status::Passed } else { Status::Failed }, sides)
}

/// Both sides, or `None` for a null, in each round of trials that is valid on both. The whole is
/// `None` if a contender did not run.
fn sides_by_trial(check: &Check, subject: &str, strategies: &[StrategyResult]) -> Option<Vec<Option<(f64, f64)>>> {
    let trials = |operand: &Operand| {
        let name = match &operand.subject {
            Subject::Every => subject,
            Subject::Named(name) => name,
        };
        strategies.iter().find(|strategy| strategy.name == name).map(|strategy| &strategy.trials)
    };
    let lefts = trials(&check.left)?;
    let rights = match &check.right {
        Bound::Number(_) => lefts,
        Bound::Multiple(_, operand) => trials(operand)?,
    };
    let rounds = lefts.iter().zip(rights).filter(|(left, right)| left.valid && right.valid);
    let sides = rounds.map(|(left, right)| {
        let right = match &check.right {
            Bound::Number(number) => Some(*number),
            Bound::Multiple(factor, operand) => right.metrics.get(operand.metric).map(|value| factor * value),
        };
        left.metrics.get(check.left.metric).zip(right)
    });
    Some(sides.collect())
}
