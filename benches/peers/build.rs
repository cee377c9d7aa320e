use std::path::Path;
use std::process::Command;

fn main() {
    let metadata = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1"])
        .output()
        .expect("cargo metadata");
    let metadata: serde_json::Value =
        serde_json::from_slice(&metadata.stdout).expect("cargo's metadata");
    let packages = metadata["packages"].as_array().expect("packages");
    let package = packages
        .iter()
        .find(|package| package["name"] == "simdjson-sys")
        .expect("simdjson-sys");
    let folder = Path::new(package["manifest_path"].as_str().expect("a path"))
        .with_file_name("vendor/simdjson");
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .define("NDEBUG", None)
        .include(&folder)
        .files([folder.join("simdjson.cpp"), "src/simdjson.cpp".into()])
        .compile("simdjson");
    println!("cargo::rerun-if-changed=src/simdjson.cpp");
}
