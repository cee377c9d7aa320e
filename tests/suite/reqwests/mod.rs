//! Each version of reqwest behaves with the layer as it does alone.
#![allow(
    clippy::duplicate_mod,
    clippy::single_component_path_imports,
    reason = "the tests are built for each version"
)]

#[cfg(feature = "reqwest")]
#[path = "."]
mod v0_13 {
    use promptpress::ReqwestLayer;
    use reqwest;
    const ATTACH: tests::Attach = promptpress::RequestOptions::attach;
    mod tests;
}

#[cfg(feature = "reqwest-0_12")]
#[path = "."]
mod v0_12 {
    use promptpress::layer::reqwest_0_12::ReqwestLayer;
    use reqwest_0_12 as reqwest;
    const ATTACH: tests::Attach = promptpress::RequestOptions::attach_0_12;
    mod tests;
}
