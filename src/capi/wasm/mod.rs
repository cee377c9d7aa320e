//! What a WebAssembly host needs beside the C API. The host is `bindings/go/internal/wasm`, and both come with one
//! release. So none of this is in the header, and it may change.

mod exports;
mod imports;
