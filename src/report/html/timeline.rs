//! Each contender's trial over time, on axes that they all share.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::axis::{Axis, short_count, short_time};
use super::chart::{Chart, key, stretched, upright};
use super::palette::Pen;
use crate::result::{Mark, MarkKind, Outcome, Timeline};
use crate::scenario::{Scenario, Shape};
use crate::words::{count, counted, millis};

/// Shared out among the contenders.
const COLUMNS: usize = 1_200;
/// A limit this many times the highest load would flatten the load to nothing.
const FAR_ABOVE: f64 = 10.0;

/// A timeline in columns as wide as every other's.
struct Columns {
    db_peak: Vec<f64>,
    /// Each outcome's top edge in a stack, the uppermost first.
    stack: Vec<(Outcome, Vec<f64>)>,
    mean_ms: Vec<f64>,
    max_ms: Vec<f64>,
}

struct Frame {
    column_ms: f64,
    is_burst: bool,
    connections: f64,
    kinds: BTreeSet<MarkKind>,
    time: Axis,
    load: Axis,
    outcomes: Axis,
    latency: Axis,
}

pub fn timelines(scenario: &Scenario, shown: &[(&Pen, &Timeline)]) -> Markup {
    if shown.is_empty() {
        return html! {};
    }
    let timelines = || shown.iter().map(|&(_, timeline)| timeline);
    let end_ms = highest(timelines().map(|timeline| timeline.slice_ms * timeline.mean_ms.len() as f64));
    // Slices are a power of two wide, so the widest, doubled or not, holds a whole number of any other.
    let mut column_ms = highest(timelines().map(|timeline| timeline.slice_ms)).max(0.001);
    while end_ms / column_ms * shown.len() as f64 > COLUMNS as f64 {
        column_ms *= 2.0;
    }
    let is_burst = scenario.load.shape == Shape::Burst;
    let length = (end_ms / column_ms).ceil() as usize;
    let all: Vec<Columns> = timelines().map(|timeline| Columns::of(timeline, column_ms, length, is_burst)).collect();

    let connections = f64::from(scenario.db.connections);
    let load = highest(all.iter().flat_map(|columns| columns.db_peak.iter().copied()));
    let stacked = highest(all.iter().flat_map(|columns| &columns.stack).flat_map(|(_, tops)| tops.iter().copied()));
    let quickest = all.iter().flat_map(|columns| &columns.mean_ms).copied().filter(|&ms| ms > 0.0).reduce(f64::min);
    let slowest = highest(all.iter().flat_map(|columns| columns.max_ms.iter().copied()));
    let frame = Frame {
        column_ms,
        is_burst,
        connections,
        kinds: timelines().flat_map(|timeline| &timeline.marks).map(|mark| mark.kind).collect(),
        time: Axis::linear(column_ms * length as f64, short_time),
        load: Axis::rounded(
            if connections > load * FAR_ABOVE { load } else { load.max(connections) },
            1.0,
            short_count,
        ),
        outcomes: Axis::rounded(stacked, 1.0, short_count),
        latency: Axis::log(quickest.unwrap_or(1.0) / 2.0, slowest, short_time),
    };
    let outcomes: BTreeSet<Outcome> = timelines().flat_map(|timeline| timeline.outcomes.keys().copied()).collect();
    html! {
        (key(outcomes.iter().rev().map(|&outcome| (outcome.to_string(), outcome_words(outcome)))))
        .cards { @for (&(pen, timeline), columns) in shown.iter().zip(&all) { (frame.card(pen, timeline, columns)) } }
    }
}

fn highest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}

fn outcome_words(outcome: Outcome) -> String {
    let meaning = match outcome {
        Outcome::Fresh => ": a hit",
        Outcome::Waited => ": for another's query",
        Outcome::Loaded => ": by its own query",
        Outcome::Stale => ": past its expiry",
        Outcome::Empty => ": told there is no row",
        _ => "",
    };
    format!("{outcome}{meaning}")
}

impl Columns {
    /// A burst's outcomes are a running total; a steady load's are a rate.
    fn of(timeline: &Timeline, column_ms: f64, length: usize, is_burst: bool) -> Self {
        let slices = ((column_ms / timeline.slice_ms).round() as usize).max(1);
        let merge = |values: Vec<f64>, join: fn(f64, f64) -> f64| -> Vec<f64> {
            let merged = values.chunks(slices).map(|chunk| chunk.iter().copied().fold(0.0, join));
            merged.chain(std::iter::repeat(0.0)).take(length).collect()
        };
        let sums = |values: Vec<f64>| merge(values, |a, b| a + b);
        let ended = |slice: usize| {
            timeline.outcomes.values().filter_map(|counts| counts.get(slice)).map(|&n| n as f64).sum::<f64>()
        };
        let ended: Vec<f64> = (0..timeline.mean_ms.len()).map(ended).collect();
        let total_ms = sums(timeline.mean_ms.iter().zip(&ended).map(|(ms, n)| ms.unwrap_or(0.0) * n).collect());

        let mut tops = vec![0.0; length];
        let mut stack = Vec::new();
        for (&outcome, counts) in timeline.outcomes.iter().rev() {
            let mut so_far = 0.0;
            for (top, count) in tops.iter_mut().zip(sums(counts.iter().map(|&count| count as f64).collect())) {
                so_far += count;
                *top += if is_burst { so_far } else { count * 1e3 / column_ms };
            }
            stack.insert(0, (outcome, tops.clone()));
        }
        Self {
            db_peak: merge(timeline.db_peak.iter().map(|&peak| peak.into()).collect(), f64::max),
            stack,
            mean_ms: total_ms.iter().zip(sums(ended)).map(|(ms, requests)| ms / requests.max(1.0)).collect(),
            max_ms: merge(timeline.max_ms.iter().map(|ms| ms.unwrap_or(0.0)).collect(), f64::max),
        }
    }
}

impl Frame {
    fn card(&self, pen: &Pen, timeline: &Timeline, columns: &Columns) -> Markup {
        let [load, outcomes, latency] = [&self.load, &self.outcomes, &self.latency].map(|y| Chart { x: &self.time, y });
        let area = |chart: Chart, class: &str, heights: &[f64]| {
            html! { path class=(class) d=(chart.columns(heights.iter().copied(), |edge| edge as f64 * self.column_ms)) {} }
        };
        let guides = guides(&self.time, &timeline.marks, 0.0);
        let limit_shows = self.connections <= self.load.high;
        html! {
            figure class={ "card timeline " (pen.class) } {
                h3 { (pen.tag()) }
                @for &kind in &self.kinds { (self.strip(kind, &timeline.marks)) }
                @if !timeline.db_peak.is_empty() {
                    figcaption {
                        "Queries running or queued"
                        b { "peak " (count(highest(columns.db_peak.iter().copied()))) }
                        span.limit[limit_shows] {
                            (counted(self.connections, "connection", "connections"))
                            @if !limit_shows { ", off the scale" }
                        }
                    }
                    (load.draw("Database load over time", html! {
                        (guides) (area(load, "area", &columns.db_peak))
                        @if limit_shows { path.limit d=(load.level(self.connections)) {} }
                    }))
                }
                figcaption { (if self.is_burst { "Requests finished so far" } else { "Requests finished a second" }) }
                (outcomes.draw("Outcomes over time", html! {
                    @for (outcome, tops) in &columns.stack { (area(outcomes, &format!("layer {outcome}"), tops)) }
                    (guides)
                }))
                figcaption { "Latency, mean and longest (log)" b { (millis(highest(columns.max_ms.iter().copied()))) } }
                (latency.draw("Latency over time", html! {
                    (guides) (area(latency, "area faint", &columns.max_ms)) (area(latency, "area", &columns.mean_ms))
                }))
            }
        }
    }

    /// A labelled row for one kind of mark, so that no two labels can collide.
    fn strip(&self, kind: MarkKind, marks: &[Mark]) -> Markup {
        let marks = marks.iter().filter(|mark| mark.kind == kind);
        let path: String = marks.map(|mark| upright(&self.time, mark.at_ms, mark.until_ms)).collect();
        let label = match kind {
            MarkKind::HolderCrash => "crash".to_owned(),
            MarkKind::ForeignUnlock => "bad unlock".to_owned(),
            _ => kind.to_string().replace('-', " "),
        };
        html! { svg.strip { text y="50%" { (label) } (stretched(html! { path class=(family(kind)) d=(path) {} })) } }
    }
}

fn family(kind: MarkKind) -> &'static str {
    match kind {
        MarkKind::Expiry => "expiry",
        MarkKind::Fill | MarkKind::Renewal => "fill",
        _ => "trouble",
    }
}

/// The first expiry, the first fill and the first of each event, as faint lines and bands behind a
/// chart whose time starts at `origin_ms`.
pub fn guides(time: &Axis, marks: &[Mark], origin_ms: f64) -> Markup {
    let mut seen = BTreeSet::from([MarkKind::Renewal]);
    let in_view =
        |mark: &&Mark| mark.until_ms.unwrap_or(mark.at_ms) >= origin_ms && mark.at_ms - origin_ms <= time.high;
    html! {
        @for mark in marks.iter().filter(in_view).filter(|mark| seen.insert(mark.kind)) {
            path class={ "guide " (family(mark.kind)) }
                d=(upright(time, mark.at_ms - origin_ms, mark.until_ms.map(|until| until - origin_ms))) {}
        }
    }
}
