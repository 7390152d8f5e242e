//! A story's beats in plain words.

use super::story::{Beat, Happening, Story};
use crate::result::{Action, MarkKind, Outcome, Step};
use crate::scenario::{Kind, Wake};

impl Story<'_> {
    /// `None` for a beat that only changes what its lanes are doing.
    pub fn sentence(&self, beat: &Beat) -> Option<String> {
        let names: Vec<String> = beat.lanes.iter().map(|&(lane, _)| self.name(lane)).collect();
        let deed = self.deed(beat.happening)?;
        Some(match &names[..] {
            [] => deed,
            [one] => format!("{one} {}", deed.replace("(s)", "s")),
            many @ [_, _, _, _, _, ..] => format!("{} requests {}", many.len(), deed.replace("(s)", "")),
            [others @ .., last] => format!("{} and {last} {}", others.join(", "), deed.replace("(s)", "")),
        })
    }

    /// What a lane does, with `(s)` after its verb; or a whole sentence for a mark.
    pub fn deed(&self, happening: Happening) -> Option<String> {
        Some(match happening {
            Happening::Spawned => "take(s) over the rebuild, in the background".into(),
            Happening::Began(action) => self.beginning(action),
            Happening::Ended(action, result) => self.ending(action, result)?,
            Happening::Rechecked("hit") => "look(s) again: another request has filled the cache".into(),
            Happening::Rechecked(_) => "look(s) again: no fresh value yet".into(),
            Happening::ChoseEarly => "get(s) a hit, but choose(s) to rebuild early".into(),
            Happening::Answered { outdated: true, .. } => "answer(s) with a row that a write has replaced".into(),
            Happening::Answered { outcome, .. } => answer(outcome).into(),
            Happening::Marked(kind) => self.mark(kind),
            Happening::Lifted(MarkKind::CacheDown) => "The cache is back".into(),
            Happening::Lifted(_) => "The database recovers".into(),
        })
    }

    fn guard(&self) -> &'static str {
        if self.contender.kind == Kind::Lease { "lease" } else { "lock" }
    }

    fn beginning(&self, action: Action) -> String {
        match action {
            Action::Sleep if self.contender.wake == Wake::Pubsub => "sleep(s) until an unlock is announced".into(),
            Action::Sleep => "sleep(s)".into(),
            Action::Poll => "keep(s) sleeping and trying again".into(),
            Action::Share => "wait(s) for a load already under way".into(),
            Action::WorkerQueue => "queue(s) for a worker".into(),
            Action::DbQueue => "queue(s) for a connection".into(),
            _ => "start(s) a query".into(),
        }
    }

    fn ending(&self, action: Action, result: &str) -> Option<String> {
        let guard = self.guard();
        let deed = match (action, result) {
            (_, Step::UNFINISHED) => "remain(s) waiting as the trial ends",
            (Action::Read, "expired") => "read(s) the cache: a stale value",
            (Action::Read, _) => return Some(format!("read(s) the cache: {result}")),
            (Action::Lock | Action::Lease, "won") => {
                return Some(format!("win(s) the {guard}, for {}", self.contender.lock_ttl));
            }
            (Action::Lock | Action::Lease, _) => return Some(format!("find(s) the {guard} taken")),
            (Action::Poll, _) => return Some(format!("stop(s) polling after {result}")),
            (Action::Query, "row") => "get(s) the row",
            (Action::Query, "no row") => "learn(s) that there is no such row",
            (Action::Query, "crashed") => "die(s) in mid-query: no fill, no unlock",
            (Action::Query, "rejected") => "find(s) the database's queue full",
            (Action::Query | Action::DbQueue, "cancelled") => "abandon(s) the query",
            (Action::Query, _) => "get(s) an error from the database",
            (Action::Fill, "stored") => "fill(s) the cache",
            (Action::Fill, _) => "fail(s) to fill the cache: the lease is void",
            (Action::Delete, _) => "delete(s) the cached copy",
            (Action::Unlock, "done") => return Some(format!("release(s) the {guard}")),
            (Action::Unlock, "deleted") => "delete(s) the lock, whoever holds it",
            (Action::Unlock, "not there") => "find(s) no lock to delete",
            (Action::Unlock, _) => return Some(format!("no longer own(s) the {guard}, and leave(s) it")),
            (Action::Announce, _) => "announce(s) the unlock",
            (Action::CacheFailure, _) => "get(s) an error from the cache",
            (Action::Sleep | Action::Share | Action::WorkerQueue | Action::DbQueue, _) => return None,
        };
        Some(deed.into())
    }

    fn mark(&self, kind: MarkKind) -> String {
        let sentence = match kind {
            MarkKind::LostLock => return format!("The {} runs out under its holder", self.guard()),
            MarkKind::Expiry => "The cached copy expires",
            MarkKind::Fill => "The cache is filled",
            MarkKind::Renewal => "The holder renews its lock",
            MarkKind::ForeignUnlock => "That lock was another request's",
            MarkKind::Evict => "The key is evicted",
            MarkKind::Write => "A write changes the row",
            MarkKind::HolderCrash => "The holder crashes",
            MarkKind::DbErrors => "Queries start to fail",
            MarkKind::DbSlow => "The database slows down",
            MarkKind::CacheDown => "The cache goes down",
        };
        sentence.into()
    }
}

fn answer(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Fresh | Outcome::Answered => "answer(s) at once",
        Outcome::Waited => "answer(s), having waited",
        Outcome::Loaded => "answer(s) with the queried row",
        Outcome::Stale => "answer(s) with the stale value",
        Outcome::Empty => "answer(s) empty, without asking the database",
        Outcome::Errors => "fail(s) with an error",
        Outcome::Timeouts => "time(s) out",
    }
}
