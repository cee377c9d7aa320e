//! The signals that a proxy listens for.

use std::io;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProcessSignal {
    /// SIGINT or SIGTERM.
    End,
    HangUp,
}

#[cfg(unix)]
pub struct Signals(Vec<(tokio::signal::unix::Signal, Option<ProcessSignal>)>);

#[cfg(unix)]
impl Signals {
    /// From now on, none of them ends the process.
    pub fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        /// Once it is caught, a write past the limit on file size fails like any other.
        const SIGXFSZ: i32 = 25;
        Ok(Self(vec![
            (signal(SignalKind::interrupt())?, Some(ProcessSignal::End)),
            (signal(SignalKind::terminate())?, Some(ProcessSignal::End)),
            (signal(SignalKind::hangup())?, Some(ProcessSignal::HangUp)),
            (signal(SignalKind::from_raw(SIGXFSZ))?, None),
        ]))
    }

    pub async fn next(&mut self) -> ProcessSignal {
        use std::task::Poll;
        std::future::poll_fn(|cx| {
            let mut told = self
                .0
                .iter_mut()
                .filter_map(|(stream, signal)| Some((stream, (*signal)?)));
            told.find_map(|(stream, signal)| stream.poll_recv(cx).is_ready().then_some(signal))
                .map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

#[cfg(not(unix))]
pub struct Signals;

#[cfg(not(unix))]
impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    pub async fn next(&mut self) -> ProcessSignal {
        let _ = tokio::signal::ctrl_c().await;
        ProcessSignal::End
    }
}
