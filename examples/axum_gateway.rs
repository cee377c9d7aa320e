//! A gateway on axum that grows Ollama's window, and keeps its tenants' conversations apart. It serves one request
//! of its own, and ends.
//!
//! `cargo run --example axum_gateway [URL MODEL]`

mod support;

use axum::{
    Router, body::Body, extract::Request, http::StatusCode, middleware::map_request, routing::post,
};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use promptpress::{PromptPressLayer, RequestOptions, Settings};
use tower::BoxError;

const CHAT: &str = "/v1/chat/completions";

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
    let upstream = url.trim_end_matches(CHAT).to_owned();
    let client = Client::builder(TokioExecutor::new()).build_http::<Body>();
    let to_upstream = client.clone();
    // The layer's own calls, such as `GET /api/tags`, come to this handler too. So it forwards by path.
    let forward = async move |mut request: Request| {
        let target = format!("{upstream}{}", request.uri().path());
        *request.uri_mut() = target
            .parse()
            .map_err(|_| (StatusCode::BAD_REQUEST, "bad path".to_owned()))?;
        request.headers_mut().remove("host");
        to_upstream
            .request(request)
            .await
            .map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))
    };
    let gateway = Router::new()
        .route(CHAT, post(forward))
        .layer(
            PromptPressLayer::with_settings(Settings::new().grow_window(32_768))
                .on_verdict(|verdict| println!("{:?}: {verdict}", verdict.tag)),
        )
        // The later layer is the outer one.
        .layer(map_request(scope_by_tenant));

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let own_url = format!("http://{}{CHAT}", listener.local_addr()?);
    tokio::spawn(async { axum::serve(listener, gateway).await });

    let body = support::long_conversation(&model);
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
