//! Accepts connections until a signal comes, and then lets their requests finish.

use super::forward::Forwarder;
use anyhow::{Context, Result, bail};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

pub async fn until_signal(address: &str, forwarder: Forwarder) -> Result<()> {
    let mut signal = signals()?;
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("can't listen on {address}"))?;
    tracing::info!("listening on http://{}", listener.local_addr()?);
    let (forwarder, stop) = (Arc::new(forwarder), watch::Sender::new(()));
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(tokio::spawn(connection(stream, Arc::clone(&forwarder), stop.subscribe()))),
                // Most often there are no file descriptors left, until a connection ends.
                Err(error) => {
                    tracing::warn!("can't accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
            () = signal() => break,
        }
    }
    drop(listener);
    tracing::info!("finishing the open requests; another signal stops at once");
    stop.send_replace(());
    tokio::select! {
        () = stop.closed() => Ok(()),
        () = signal() => bail!("stopped with requests open"),
    }
}

async fn connection(stream: TcpStream, forwarder: Arc<Forwarder>, mut stop: watch::Receiver<()>) {
    // A stream's small chunks must not wait for each other.
    let _ = stream.set_nodelay(true);
    let service =
        service_fn(|request| async { Ok::<_, Infallible>(forwarder.answer(request).await) });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = std::pin::pin!(connection.with_upgrades());
    // An error here is a client that left or a response that broke off; the other side has seen it.
    tokio::select! {
        _ = &mut connection => return,
        _ = stop.changed() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

#[cfg(unix)]
fn signals() -> Result<impl AsyncFnMut()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn signals() -> Result<impl AsyncFnMut()> {
    Ok(async || drop(tokio::signal::ctrl_c().await))
}
