//! A story as a Mermaid sequence diagram. It holds no text that a user typed.

use super::story::{Happening, Story};
use crate::result::{Action, RunResult, Step};

pub fn mermaid(result: &RunResult) -> String {
    let story = Story::of(result);
    // A prime is not allowed in an identifier.
    let id = |lane| story.name(lane).replace('\'', "2");
    let mut lines: Vec<String> =
        (0..story.trial.replay.len()).map(|lane| format!("participant {} as {}", id(lane), story.name(lane))).collect();
    lines.extend(["participant Cache".to_owned(), "participant Database".to_owned()]);
    for beat in &story.beats {
        let Some(deed) = story.deed(beat.happening) else { continue };
        let text = format!("{:.1} ms: {}", beat.at_ms, deed.replace("(s)", "s"));
        if beat.lanes.is_empty() {
            lines.push(format!("Note over Cache,Database: {text}"));
        }
        for &(lane, _) in &beat.lanes {
            let actor = id(lane);
            let link = match beat.happening {
                Happening::Spawned => format!("{}-){actor}", id(lane - 1)),
                Happening::Began(Action::Query) => format!("{actor}->>Database"),
                Happening::Ended(Action::Poll, _) | Happening::Ended(_, Step::UNFINISHED) => {
                    format!("Note over {actor}")
                }
                Happening::Ended(Action::Query, "row" | "no row") => format!("Database-->>{actor}"),
                Happening::Ended(Action::Query | Action::DbQueue, _) => format!("Database--x{actor}"),
                Happening::Ended(Action::CacheFailure, _) => format!("{actor}-xCache"),
                Happening::Ended(..) | Happening::Rechecked(_) | Happening::ChoseEarly => format!("{actor}->>Cache"),
                _ => format!("Note over {actor}"),
            };
            lines.push(format!("{link}: {text}"));
        }
    }
    format!("sequenceDiagram\n    {}\n", lines.join("\n    "))
}
