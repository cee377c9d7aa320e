//! A gateway on axum that keeps its tenants' conversations apart. It serves one request of its own, and ends.
//!
//! `cargo run --example axum_gateway [URL MODEL]`

mod support;

use axum::{
    Router, body::Body, extract::Request, http::StatusCode, middleware::map_request, routing::post,
};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use promptpress::{PromptPressLayer, RequestOptions};
use serde_json::json;
use tower::BoxError;

async fn scope_by_tenant(mut request: Request) -> Request {
    let tenant = request
        .headers()
        .get("x-tenant")
        .and_then(|tenant| tenant.to_str().ok())
        .unwrap_or_default();
    let options = RequestOptions::new().scope(tenant).tag(tenant);
    request.extensions_mut().insert(options);
    request
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let (url, model) = support::url_and_model().await?;
    let (upstream, client) = (
        url.parse::<http::Uri>()?,
        Client::builder(TokioExecutor::new()).build_http::<Body>(),
    );
    let to_upstream = client.clone();
    let forward = async move |mut request: Request| {
        *request.uri_mut() = upstream;
        request.headers_mut().remove("host");
        to_upstream
            .request(request)
            .await
            .map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))
    };
    let gateway = Router::new()
        .route("/v1/chat/completions", post(forward))
        .layer(
            PromptPressLayer::new().on_verdict(|verdict| println!("{:?}: {verdict}", verdict.tag)),
        )
        // The later layer is the outer one.
        .layer(map_request(scope_by_tenant));

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let own_url = format!("http://{}/v1/chat/completions", listener.local_addr()?);
    tokio::spawn(async { axum::serve(listener, gateway).await });

    let body =
        json!({"model": model, "messages": [{"role": "user", "content": "Hello"}]}).to_string();
    let response = client
        .request(
            http::Request::post(own_url)
                .header("x-tenant", "shop")
                .body(body.into())?,
        )
        .await?;
    println!(
        "{}",
        String::from_utf8_lossy(
            &axum::body::to_bytes(Body::new(response.into_body()), 1 << 20).await?
        )
    );
    Ok(())
}
