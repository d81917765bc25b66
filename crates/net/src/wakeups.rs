//! Tells one task which of its many sockets woke it, as `epoll_wait` would.

use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Wake, Waker};

#[derive(Default)]
struct Woken {
    tokens: Vec<usize>,
    task: Option<Waker>,
}

/// Wakers that each report a token.
#[derive(Clone, Default)]
pub(crate) struct Wakeups(Arc<Mutex<Woken>>);

struct TokenWaker {
    token: usize,
    wakeups: Wakeups,
}

impl Wake for TokenWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut woken = self.wakeups.lock();
        woken.tokens.push(self.token);
        let task = woken.task.take();
        drop(woken);
        if let Some(task) = task {
            task.wake();
        }
    }
}

impl Wakeups {
    pub fn waker(&self, token: usize) -> Waker {
        Arc::new(TokenWaker { token, wakeups: self.clone() }).into()
    }

    /// Ready once any token has been woken.
    pub fn poll_any(&self, context: &Context<'_>) -> Poll<()> {
        let mut woken = self.lock();
        if woken.tokens.is_empty() {
            woken.task = Some(context.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    /// Hands over the woken tokens, oldest first.
    pub fn drain(&self, each: impl FnMut(usize)) {
        self.lock().tokens.drain(..).for_each(each);
    }

    fn lock(&self) -> MutexGuard<'_, Woken> {
        self.0.lock().expect("nothing panics while holding the lock")
    }
}

/// Polls once on behalf of `waker`. tokio's budget is lifted, as it would cut a pass short.
pub(crate) fn poll_now<T>(waker: &Waker, poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> Poll<T> {
    let future = tokio::task::coop::unconstrained(std::future::poll_fn(poll));
    pin!(future).poll(&mut Context::from_waker(waker))
}
