//! Both ways to use promptpress with reqwest in WebAssembly.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use promptpress::{PromptPressLayer, Settings, VerdictHandle};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

#[wasm_bindgen]
pub struct Host {
    client: reqwest::Client,
    layer: PromptPressLayer,
}

#[wasm_bindgen(getter_with_clone)]
pub struct Answer {
    pub status: u16,
    pub text: String,
    pub verdict: Option<String>,
}

#[wasm_bindgen]
impl Host {
    #[wasm_bindgen(constructor)]
    pub fn new(settings: &str) -> Result<Self, JsError> {
        Ok(Self {
            client: reqwest::Client::new(),
            layer: PromptPressLayer::with_settings(Settings::from_json(settings)?),
        })
    }

    /// This way does all that the settings ask for.
    pub async fn send(&self, url: String, body: String) -> Result<Answer, JsError> {
        let request = http::Request::post(url).body(body)?;
        let response = self.layer.send(request, |request| self.fetch(request));
        let (head, body) = response.await?.into_parts();
        let text = String::from_utf8(body.collect().await?.to_bytes().into())?;
        let verdict = head.extensions.get().and_then(VerdictHandle::get);
        Ok(Answer {
            status: head.status.as_u16(),
            text,
            verdict: verdict.map(|verdict| verdict.to_json()),
        })
    }

    /// This way only rewrites the request, since reqwest shows no response to a middleware here.
    pub async fn post(&self, url: String, body: String) -> Result<Answer, JsError> {
        let client = reqwest_middleware::ClientBuilder::new(self.client.clone())
            .with(self.layer.clone())
            .build();
        let response = client.post(url).body(body).send().await?;
        Ok(Answer {
            status: response.status().as_u16(),
            text: response.text().await?,
            verdict: None,
        })
    }
}

impl Host {
    async fn fetch(
        &self,
        request: http::Request<Bytes>,
    ) -> reqwest::Result<http::Response<Full<Bytes>>> {
        let response = self.client.execute(request.try_into()?).await?;
        let mut head = http::Response::new(());
        *head.status_mut() = response.status();
        *head.headers_mut() = response.headers().clone();
        // `fetch` has decoded the body.
        head.headers_mut().remove(http::header::CONTENT_ENCODING);
        let body = response.bytes().await?;
        Ok(head.map(|()| Full::new(body)))
    }
}
