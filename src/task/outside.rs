//! Lets a task await a future that needs a real `Waker`, such as one that waits on a socket.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Wake, Waker};

use futures_util::task::AtomicWaker;

use super::{Executor, TaskId};

#[derive(Default)]
pub(super) struct Doorbell {
    engine: AtomicWaker,
    woken: Mutex<Vec<TaskId>>,
}

impl Doorbell {
    fn woken(&self) -> MutexGuard<'_, Vec<TaskId>> {
        self.woken.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Ringer {
    task: TaskId,
    doorbell: Arc<Doorbell>,
}

impl Wake for Ringer {
    fn wake(self: Arc<Self>) {
        self.doorbell.woken().push(self.task);
        self.doorbell.engine.wake();
    }
}

impl Executor {
    pub async fn outside<T>(&self, future: impl Future<Output = T>) -> T {
        let ringer = Ringer { task: self.current(), doorbell: self.doorbell.clone() };
        let waker = Waker::from(Arc::new(ringer));
        let mut future = pin!(future);
        poll_fn(|_| future.as_mut().poll(&mut Context::from_waker(&waker))).await
    }

    /// Readies the tasks that were woken from outside; `engine` is woken when there are more.
    pub fn answer_doorbell(&self, engine: &Waker) {
        self.doorbell.engine.register(engine);
        self.doorbell.woken().drain(..).for_each(|task| self.wake(task));
    }
}
