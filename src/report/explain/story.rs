//! Merges a trial's lanes and marks into one list of what happened, in order.

use crate::report::activity::Activity;
use crate::result::{Action, Lane, MarkKind, Outcome, RunResult, Step, Trial};
use crate::scenario::{Contender, Kind, Scenario};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Happening<'a> {
    /// A request has handed its rebuild to this lane.
    Spawned,
    /// A wait or a query. Commands are too short to be told twice.
    Began(Action),
    /// With its result.
    Ended(Action, &'a str),
    /// The read that a lock's winner makes before it queries, with its result.
    Rechecked(&'a str),
    /// A hit that XFetch treats as a miss.
    ChoseEarly,
    Answered {
        outcome: Outcome,
        outdated: bool,
    },
    Marked(MarkKind),
    /// A lasting event is over.
    Lifted(MarkKind),
}

/// One thing that happened, to all the lanes that it happened to at once.
pub struct Beat<'a> {
    /// From the first expiry, to a tenth of a millisecond.
    pub at_ms: f64,
    pub happening: Happening<'a>,
    /// Each lane, and what it goes on to do. Empty for a mark.
    pub lanes: Vec<(usize, Option<Activity>)>,
}

pub struct Story<'a> {
    pub scenario: &'a Scenario,
    pub contender: &'a Contender,
    pub trial: &'a Trial,
    pub beats: Vec<Beat<'a>>,
}

/// A beat of one lane, with what it is sorted by.
struct Moment<'a> {
    at_ms: f64,
    order: u32,
    happening: Happening<'a>,
    lane: Option<(usize, Option<Activity>)>,
}

impl<'a> Story<'a> {
    /// Of the first trial of the first contender.
    pub fn of(result: &'a RunResult) -> Self {
        let (scenario, trial) = (&result.scenario, &result.strategies[0].trials[0]);
        let mut story = Self { scenario, contender: &scenario.strategy[0], trial, beats: Vec::new() };
        let mut moments = marks(trial);
        moments.extend((0..trial.replay.len()).flat_map(|lane| story.moments_of(lane)));
        moments.sort_by(|a, b| a.at_ms.total_cmp(&b.at_ms).then(a.order.cmp(&b.order)));
        moments.into_iter().for_each(|moment| story.tell(moment));
        story
    }

    /// A letter for a request, and that letter with a prime for its background rebuild.
    pub fn name(&self, lane: usize) -> String {
        let Lane { request, background, .. } = self.trial.replay[lane];
        let letter = ('A'..='Z').nth(request as usize - 1).unwrap_or('?');
        format!("{letter}{}", if background { "'" } else { "" })
    }

    fn moments_of(&self, index: usize) -> Vec<Moment<'a>> {
        let lane = &self.trial.replay[index];
        let moment = |at_ms, order, happening, next: Option<&Step>| {
            let next = next.map(|step| Activity::of(step.action));
            Moment { at_ms, order, happening, lane: Some((index, next)) }
        };
        let mut moments = Vec::new();
        let mut order = 0;
        if lane.background {
            // Lanes are in order of request, so the one before it started it, with its last step.
            order = self.trial.replay[index - 1].steps.last().map_or(0, |step| step.order);
            moments.push(moment(lane.start_ms, order, Happening::Spawned, lane.steps.first()));
        }
        for (place, (start_ms, step)) in lane.spans().enumerate() {
            if Activity::of(step.action) != Activity::Cache && step.result != "rejected" {
                moments.push(moment(start_ms, order, Happening::Began(step.action), Some(step)));
            }
            order = step.order;
            moments.push(moment(step.end_ms, order, self.end_of(lane, place), lane.steps.get(place + 1)));
        }
        if let Some(outcome) = lane.outcome {
            let at_ms = lane.outcome_ms(self.scenario.load.timeout);
            let running_on = lane.steps.iter().find(|step| step.end_ms > at_ms);
            moments.push(moment(at_ms, order, Happening::Answered { outcome, outdated: lane.outdated }, running_on));
        }
        moments
    }

    fn end_of(&self, lane: &'a Lane, place: usize) -> Happening<'a> {
        let Step { action, result, .. } = &lane.steps[place];
        let holds_lock = lane.steps[..place].last().map_or(lane.background, |before| before.result == "won");
        let goes_on = place + 1 < lane.steps.len();
        match action {
            Action::Read if holds_lock => Happening::Rechecked(result),
            Action::Read if self.contender.kind == Kind::Xfetch && result == "hit" && goes_on => Happening::ChoseEarly,
            _ => Happening::Ended(*action, result),
        }
    }

    /// Joins the moment to a beat just like it, unless that would move it past its cause.
    fn tell(&mut self, Moment { at_ms, happening, lane, .. }: Moment<'a>) {
        // Adding 0 turns -0 into 0.
        let at_ms = ((at_ms - self.scenario.first_expiry().as_ms()) * 10.0).round() / 10.0 + 0.0;
        if let Some(lane) = lane {
            for beat in self.beats.iter_mut().rev().take_while(|beat| beat.at_ms == at_ms) {
                if beat.lanes.iter().any(|&(other, _)| other == lane.0) {
                    break;
                } else if beat.happening == happening && happening != Happening::Spawned {
                    beat.lanes.push(lane);
                    return beat.lanes.sort();
                } else if beat.happening.changes_what_others_see() {
                    break;
                }
            }
        }
        self.beats.push(Beat { at_ms, happening, lanes: lane.into_iter().collect() });
    }
}

impl Happening<'_> {
    fn changes_what_others_see(self) -> bool {
        use Action::*;
        matches!(
            self,
            Self::Marked(_) | Self::Lifted(_) | Self::Ended(Fill | Delete | Unlock, _) | Self::Ended(_, "won")
        )
    }
}

/// Fills and crashes are left out: the lanes tell them.
fn marks(trial: &Trial) -> Vec<Moment<'_>> {
    let told = trial.timeline.marks.iter().filter(|mark| !matches!(mark.kind, MarkKind::Fill | MarkKind::HolderCrash));
    let end_ms = trial.replay.iter().map(Lane::end_ms).fold(0.0, f64::max);
    told.flat_map(|mark| {
        let moment = |at_ms, order, happening| Moment { at_ms, order, happening, lane: None };
        // A foreign unlock follows from a step; every other mark comes before the steps that see it.
        let order = if mark.kind == MarkKind::ForeignUnlock { u32::MAX } else { 0 };
        let lifted = mark.until_ms.filter(|&until| until < end_ms);
        [moment(mark.at_ms, order, Happening::Marked(mark.kind))]
            .into_iter()
            .chain(lifted.map(|until| moment(until, 0, Happening::Lifted(mark.kind))))
    })
    .collect()
}
