//! Accepts connections until a signal comes, and then lets their requests finish.

use super::failure::{DESCRIPTOR_ADVICE, is_out_of_descriptors};
use super::forward::Forwarder;
use super::signals::{ProcessSignal, Signals};
use anyhow::{Result, bail};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_io_timeout::TimeoutStream;

/// How long the end of the process waits for work that is still running.
pub const LAST_WAIT: Duration = Duration::from_millis(500);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// A client that closes its side this soon after its last byte may still wait for the answer.
const HALF_CLOSE_TIME: Duration = Duration::from_millis(100);

pub async fn until_signal(
    listener: TcpListener,
    forwarder: Forwarder,
    mut signals: Signals,
    grace: Duration,
) -> Result<()> {
    let recorder = forwarder.recorder.clone();
    let mut signal = async move || {
        while signals.next().await == ProcessSignal::HangUp {
            if let Some(recorder) = recorder.clone() {
                tokio::task::spawn_blocking(move || recorder.reopen());
            }
        }
    };
    tracing::info!("listening on http://{}", listener.local_addr()?);
    tracing::info!(
        "{}",
        super::ollama::plan_for_cuts(&forwarder.upstream, &forwarder.settings)
    );
    if let Some(plan) = super::ollama::plan_for_messages(&forwarder.upstream, &forwarder.settings) {
        tracing::info!("{plan}");
    }
    let stop = watch::Sender::new(());
    tokio::select! {
        () = accept(listener, forwarder, stop.subscribe()) => {}
        () = signal() => {}
    }
    tracing::info!("finishing the open requests; another signal stops at once");
    stop.send_replace(());
    tokio::select! {
        () = stop.closed() => {}
        () = tokio::time::sleep(grace) => tracing::warn!("requests were still open after --shutdown-timeout, and are ended"),
        () = signal() => bail!("stopped with requests open"),
    }
    Ok(())
}

/// Serves each connection until `stop` changes. A connection holds that until its requests are over.
pub async fn accept(listener: TcpListener, forwarder: Forwarder, mut stop: watch::Receiver<()>) {
    let forwarder = Arc::new(forwarder);
    let mut is_failing = false;
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = stop.changed() => return,
        };
        let was_failing = std::mem::replace(&mut is_failing, accepted.is_err());
        match accepted {
            Ok((stream, _)) => drop(tokio::spawn(connection(
                stream,
                Arc::clone(&forwarder),
                stop.clone(),
            ))),
            Err(_) if was_failing => tokio::time::sleep(ACCEPT_PAUSE).await,
            Err(error) if is_out_of_descriptors(&error) => {
                tracing::warn!("can't accept a connection: {DESCRIPTOR_ADVICE}")
            }
            Err(error) => tracing::warn!("can't accept a connection: {error}"),
        }
    }
}

async fn connection(stream: TcpStream, forwarder: Arc<Forwarder>, mut stop: watch::Receiver<()>) {
    // A stream's small chunks must not wait for each other.
    let _ = stream.set_nodelay(true);
    let Ok((stream, twin)) = with_twin(stream) else {
        return;
    };
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(forwarder.body_timeout));
    let held = stop.clone();
    let service = service_fn(|request| async {
        Ok::<_, Infallible>(forwarder.answer(request, held.clone()).await)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(forwarder.body_timeout)
        .half_close(twin.is_some())
        .serve_connection(TokioIo::new(Box::pin(stream)), service);
    let mut connection = std::pin::pin!(connection.with_upgrades());
    let mut departure = std::pin::pin!(departure(twin));
    let mut is_stopping = false;
    // What went wrong with a request is in its line of the log.
    loop {
        tokio::select! {
            _ = &mut connection => return,
            _ = &mut departure => return,
            _ = stop.changed(), if !is_stopping => {
                is_stopping = true;
                connection.as_mut().graceful_shutdown();
            }
        }
    }
}

/// A second handle of the socket, unless the descriptors have run out.
fn with_twin(stream: TcpStream) -> io::Result<(TcpStream, Option<TcpStream>)> {
    let stream = stream.into_std()?;
    let twin = stream.try_clone().and_then(TcpStream::from_std).ok();
    Ok((TcpStream::from_std(stream)?, twin))
}

/// Ends when the client has left, so that the model stops working for it. It reads nothing.
///
/// A client that leaves and one that only has nothing more to say send the same signal. The second
/// sends it right after its request.
async fn departure(socket: Option<TcpStream>) -> io::Result<()> {
    let Some(socket) = socket else {
        return std::future::pending().await;
    };
    let mut last_bytes = None;
    while !socket.ready(Interest::READABLE).await?.is_read_closed() {
        last_bytes = Some(Instant::now());
        let _ = socket.try_io(Interest::READABLE, || {
            Err::<(), _>(io::ErrorKind::WouldBlock.into())
        });
    }
    let has_unread = socket.peek(&mut [0]).await? > 0;
    if has_unread || last_bytes.is_none_or(|time| time.elapsed() < HALF_CLOSE_TIME) {
        socket.ready(Interest::ERROR).await?;
    }
    Ok(())
}
