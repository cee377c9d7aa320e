//! It does not weaken what it stands before.

use super::raw_http::*;
use crate::cli::run;
use crate::running::Proxy;
use crate::server::*;
use http::{Request, Response};

async fn status_for(proxy: &Proxy, target: &str, host: &str) -> u16 {
    let request = format!("GET {target} HTTP/1.1\r\nhost: {host}\r\n\r\n");
    Socket::to(proxy, &request).await.status().await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_host_that_ollama_would_refuse_gets_403() {
    let server = Server::ok().await;
    let proxy = Proxy::start(&server.url, &["--allow-host", "Models.Test"]);
    for host in [
        "rebound.test",
        "rebound.test:8787",
        "localhost.rebound.test",
        "localhost@rebound.test",
        "203.0.113.7",
        "localhost\r\nhost: rebound.test",
    ] {
        for target in ["/api/tags", "/promptpress/metrics"] {
            assert_eq!(status_for(&proxy, target, host).await, 403, "{host}");
        }
    }
    assert_eq!(
        status_for(&proxy, "http://rebound.test/a", "localhost").await,
        403
    );
    assert_eq!(server.all().len(), 0);
    for host in [
        "localhost:1",
        "LOCALHOST",
        "127.0.0.1",
        "[::1]:8787",
        "0.0.0.0",
        "192.168.1.5",
        "app.localhost",
        "box.local",
        "host.docker.internal:8787",
        "models.test:80",
    ] {
        assert_eq!(status_for(&proxy, "/api/tags", host).await, 200, "{host}");
    }
    assert!(proxy.stop().contains("name it with --allow-host"));

    let open = Proxy::start(&server.url, &["--allow-host", "*"]);
    assert_eq!(status_for(&open, "/api/tags", "rebound.test").await, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_redirect_within_the_upstream_leads_back_to_the_proxy() {
    let server = Server::start(|received| {
        let location = str::from_utf8(&received.body).unwrap();
        let location = location.replace("HOST", received.headers["host"].to_str().unwrap());
        Response::builder()
            .status(307)
            .header("location", location)
            .body(full(""))
            .unwrap()
    })
    .await;
    let proxy = Proxy::start(&server.at("/base"), &[]);
    for (given, passed_on) in [
        ("http://HOST/base/v1/models/?a=1", "/v1/models/?a=1"),
        ("//HOST/base/a", "/a"),
        ("/base/a", "/a"),
        ("/base//other.test/a", "/other.test/a"),
        ("a/b", "a/b"),
        ("https://other.test/base/a", "https://other.test/base/a"),
    ] {
        let request = Request::put(proxy.at("/a")).body(full(given)).unwrap();
        assert_eq!(
            client().request(request).await.unwrap().headers()["location"],
            passed_on
        );
    }
}

#[test]
fn an_upstream_that_is_the_proxy_itself_is_refused() {
    // Bound but not listening, so that only the proxy can share the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let own = socket.local_addr().unwrap();
    if !cfg!(target_os = "linux") {
        drop(socket);
    }
    for host in ["127.0.0.1", "localhost", "0.0.0.0"] {
        let upstream = format!("http://{host}:{}/v1", own.port());
        let (status, _, message) = run(
            &[
                "proxy",
                "--listen",
                &own.to_string(),
                "--upstream",
                &upstream,
            ],
            "",
        );
        assert!(status == 1 && message.contains("would loop"), "{message}");
    }
}
