//! A request's side of the cache: counts its commands, delays or fails them as the scenario says,
//! and learns from the replies who holds which lock.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rand::RngExt;

use super::request::{Flag, Request};
use super::{Command, Guard, Reply, Ticket};
use crate::result::{Action, MarkKind};
use crate::strategy::{App, Cache, Clock, Failure, Lease, Value};
use crate::time::Time;

/// One command and its reply, which `read` interprets.
struct Exchange<'a, F> {
    request: &'a Request,
    /// `None` for a command that failed before it was sent.
    ticket: Option<Ticket>,
    read: F,
}

impl<T, F: Fn(&Request, Reply) -> T + Unpin> Future for Exchange<'_, F> {
    type Output = Result<T, Failure>;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        let request = self.request;
        let (reply, sent_at) = match self.ticket {
            Some(ticket) => ready!(request.world.wire.collect(ticket)),
            None if request.has(Flag::Crashed) => return Poll::Ready(Err(Failure::Crashed)),
            None => (Reply::Failed, request.now()),
        };
        self.ticket = None;
        if request.raise(Flag::Heard) {
            request.world.callers.sent(request.attempt.number, sent_at - request.send_due.get());
            request.get_under_way();
        }
        if reply == Reply::Failed {
            request.raise(Flag::Missed);
            request.trace(Action::CacheFailure, "");
            return Poll::Ready(Err(Failure::CacheDown));
        }
        Poll::Ready(Ok((self.read)(request, reply)))
    }
}

impl<F> Drop for Exchange<'_, F> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            self.request.world.wire.abandon(ticket);
        }
    }
}

impl Request {
    fn exchange<T, F: Fn(&Request, Reply) -> T + Unpin>(&self, command: Command, read: F) -> Exchange<'_, F> {
        let is_sent = !self.has(Flag::Crashed) && !self.world.cache_is_down();
        Exchange { request: self, ticket: is_sent.then(|| self.send(command)), read }
    }

    fn send(&self, command: Command) -> Ticket {
        let world = &self.world;
        let ticket = world.wire.prepare(command);
        let post = move |world: &super::World| {
            world.tally.borrow_mut().cache_commands += 1;
            world.wire.post(ticket);
        };
        if world.plan.cache.jitter == Time::ZERO {
            post(world);
            return ticket;
        }
        let luck = match command {
            Command::Get { .. } | Command::Lock { .. } | Command::GetOrLease { .. } => self.random(),
            _ => world.rebuild_jitter.borrow_mut().random(),
        };
        let delay = world.plan.cache.jitter * luck;
        self.send_due.set(self.send_due.get() + delay);
        self.get_under_way();
        let (later, at) = (world.clone(), self.now() + delay);
        world.executor.spawn(async move {
            later.executor.sleep_until(at).await;
            post(&later);
        });
        ticket
    }

    fn key(&self) -> u32 {
        self.attempt.key
    }

    fn token(&self) -> u32 {
        self.attempt.number
    }

    /// Traces a reply as `yes` or `no`, and returns which it was.
    fn traced(&self, action: Action, reply: Reply, yes: &str, no: &str) -> bool {
        self.trace(action, if reply == Reply::Yes { yes } else { no });
        reply == Reply::Yes
    }

    fn read_grant(&self, action: Action, reply: Reply) -> bool {
        if reply == Reply::Yes {
            self.follow();
            self.world.track_lock(|locks| locks.taken(self.key(), self.token(), self.now() + self.settings().lock_ttl));
        }
        self.traced(action, reply, "won", "held")
    }

    fn release(&self, guard: Guard) -> impl Future<Output = Result<bool, Failure>> {
        self.exchange(Command::Release { key: self.key(), guard, token: self.token() }, |request, reply| {
            request.world.track_lock(|locks| locks.released(request.key(), request.token(), reply == Reply::Yes));
            request.traced(Action::Unlock, reply, "done", "no longer its own")
        })
    }

    fn read_fill(&self, reply: Reply, expires_at: Time) -> bool {
        if reply == Reply::Yes {
            self.world.filled(self.key(), expires_at);
        }
        self.traced(Action::Fill, reply, "stored", "refused")
    }
}

fn millis(ttl: Time) -> u32 {
    ttl.whole_millis() as u32
}

impl Cache for Request {
    fn get(&self) -> impl Future<Output = Result<Option<Value>, Failure>> {
        self.exchange(Command::Get { key: self.key() }, |request, reply| {
            let Reply::Found(value) = reply else {
                request.raise(Flag::Missed);
                request.trace(Action::Read, "miss");
                return None;
            };
            request.trace(Action::Read, if request.is_stale(&value) { "expired" } else { "hit" });
            Some(value)
        })
    }

    fn set(&self, value: Value, ttl: Time) -> impl Future<Output = Result<bool, Failure>> {
        let expires_at = self.now() + ttl;
        let (value, ttl_ms) = (Value { expires_at, ..value }, self.world.plan.key_ttl_ms(ttl));
        self.exchange(Command::Set { key: self.key(), value, ttl_ms }, move |request, reply| {
            request.read_fill(reply, expires_at)
        })
    }

    fn delete(&self) -> impl Future<Output = Result<bool, Failure>> {
        self.exchange(Command::Delete { key: self.key() }, |request, reply| {
            request.traced(Action::Delete, reply, "done", "not there")
        })
    }

    fn try_lock(&self, ttl: Time) -> impl Future<Output = Result<bool, Failure>> {
        self.unlocks_heard.set(self.world.wire.unlocks_heard(self.key()));
        let command = Command::Lock { key: self.key(), token: self.token(), ttl_ms: millis(ttl) };
        self.exchange(command, |request, reply| request.read_grant(Action::Lock, reply))
    }

    fn renew_lock(&self, ttl: Time) -> impl Future<Output = Result<bool, Failure>> {
        let command = Command::RenewLock { key: self.key(), token: self.token(), ttl_ms: millis(ttl) };
        self.exchange(command, move |request, reply| {
            let renewed = reply == Reply::Yes;
            request.world.track_lock(|locks| {
                locks.renewed(request.key(), request.token(), renewed.then(|| request.now() + ttl))
            });
            if renewed {
                request.world.mark(MarkKind::Renewal);
            }
            renewed
        })
    }

    fn unlock(&self) -> impl Future<Output = Result<bool, Failure>> {
        self.release(Guard::Lock)
    }

    fn delete_lock(&self) -> impl Future<Output = Result<bool, Failure>> {
        self.exchange(Command::DeleteLock { key: self.key() }, |request, reply| {
            request.world.track_lock(|locks| locks.deleted(request.key(), request.token(), reply == Reply::Yes));
            request.traced(Action::Unlock, reply, "deleted", "not there")
        })
    }

    fn announce_unlock(&self) -> impl Future<Output = Result<bool, Failure>> {
        self.exchange(Command::AnnounceUnlock { key: self.key() }, |request, reply| {
            request.traced(Action::Announce, reply, "", "")
        })
    }

    fn get_or_lease(&self, ttl: Time) -> impl Future<Output = Result<Lease, Failure>> {
        let command = Command::GetOrLease { key: self.key(), token: self.token(), ttl_ms: millis(ttl) };
        self.exchange(command, |request, reply| match reply {
            Reply::Found(value) => {
                request.trace(Action::Read, "hit");
                Lease::NotNeeded(value)
            }
            _ if request.read_grant(Action::Lease, reply) => Lease::Granted,
            _ => Lease::HeldByAnother,
        })
    }

    fn set_if_leased(&self, value: Value, ttl: Time) -> impl Future<Output = Result<bool, Failure>> {
        let expires_at = self.now() + ttl;
        let value = Value { expires_at, ..value };
        let command = Command::SetIfLeased { key: self.key(), token: self.token(), value, ttl_ms: millis(ttl) };
        self.exchange(command, move |request, reply| {
            request.world.track_lock(|locks| locks.released(request.key(), request.token(), reply == Reply::Yes));
            request.read_fill(reply, expires_at)
        })
    }

    fn return_lease(&self) -> impl Future<Output = Result<bool, Failure>> {
        self.release(Guard::Lease)
    }
}
