//! Virtual time, and a model of Redis one round trip away.

mod model;

use std::collections::VecDeque;

use model::Model;

use super::{Engine, EngineError};
use crate::result::{EngineInfo, EngineKind};
use crate::time::Time;
use crate::trial::{Command, Plan, Reply, Stage, Ticket};

const TURNS_PER_TICK: u64 = 1 << 16;

pub struct SimEngine;

struct Returning {
    arrives_at: Time,
    sent_at: Time,
    ticket: Ticket,
    reply: Reply,
    /// The key whose unlock subscribers hear of at the same time.
    announced: Option<u32>,
}

impl Engine for SimEngine {
    fn info(&self) -> EngineInfo {
        EngineInfo { kind: EngineKind::Sim, server: None, database: None }
    }

    fn window(&self) -> usize {
        usize::MAX
    }

    fn play(
        &mut self,
        plan: &Plan,
        Stage { executor, wire }: &Stage,
        tick: &mut dyn FnMut(),
    ) -> Result<(), EngineError> {
        let sim = &plan.scenario.sim;
        let one_way = sim.rtt * 0.5;
        let mut model = Model::new(plan.scenario.load.keys, &plan.warm);
        let mut returning = VecDeque::<Returning>::new();
        let (mut now, mut server_free_at) = (Time::ZERO, Time::ZERO);
        for turn in 0.. {
            while let Some(back) = returning.pop_front_if(|back| back.arrives_at <= now) {
                wire.answer(back.ticket, back.reply, back.sent_at);
                back.announced.into_iter().for_each(|key| wire.hear_unlock(key));
            }
            executor.turn(|| now);
            if turn % TURNS_PER_TICK == 0 {
                tick();
            }
            if executor.is_stopped() {
                break;
            }
            // Commands are served in the order they are sent, so each can be served ahead of time.
            while let Some((ticket, command)) = wire.take_command() {
                let served_at = server_free_at.max(now + one_way);
                server_free_at = served_at + sim.command_time;
                let announced = match command {
                    Command::AnnounceUnlock { key } => Some(key),
                    _ => None,
                };
                let reply = model.serve(command, served_at);
                returning.push_back(Returning {
                    arrives_at: server_free_at + one_way,
                    sent_at: now,
                    ticket,
                    reply,
                    announced,
                });
            }
            now = executor.next_turn().min(returning.front().map_or(Time::NEVER, |back| back.arrives_at));
            assert!(now != Time::NEVER, "every task is waiting, and nothing is left that could wake one");
        }
        Ok(())
    }
}
