//! The layout that docs/architecture.md describes, checked on the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// From the bottom up. A module imports only from those before its own line.
const LAYERS: &[&[&str]] = &[
    &["base"],
    &["simd"],
    &["json"],
    &["wire"],
    &["settings"],
    &["response"],
    &["rewrite", "cache"],
    &["cut"],
    &["local"],
    &["exchange"],
    &["layer", "capi"],
    &["cli"],
];

/// Each module's path, such as `json::tape`, with its code apart from comments and tests.
type Modules = BTreeMap<String, String>;

fn modules() -> Modules {
    fn add(folder: &Path, parent: &str, modules: &mut Modules) {
        for entry in folder.read_dir().unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap();
            let module = match name {
                "bin" | "tests" => continue,
                "mod" | "lib" | "main" => parent.to_owned(),
                _ => join(parent, name),
            };
            if path.is_dir() {
                add(&path, &module, modules);
                continue;
            }
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text
                .lines()
                .take_while(|line| !["#[cfg(test)]", "#[test]"].contains(line));
            let code: Vec<_> = code
                .filter(|line| !line.trim_start().starts_with("//"))
                // This only gives a name from elsewhere its public path.
                .filter(|line| !line.starts_with("pub use crate::"))
                .collect();
            modules.insert(module, code.join("\n"));
        }
    }
    let mut modules = Modules::new();
    add(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        "",
        &mut modules,
    );
    assert!(modules.len() > 10);
    modules
}

fn join(parent: &str, name: &str) -> String {
    if parent.is_empty() {
        name.to_owned()
    } else {
        format!("{parent}::{name}")
    }
}

fn parent(module: &str) -> &str {
    module.rsplit_once("::").map_or("", |(parent, _)| parent)
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The modules that a path leads to from `start`. It may branch, as in `a::{b, c::D}`.
fn follow(modules: &Modules, start: &str, path: &str) -> Vec<String> {
    if let Some(list) = path.strip_prefix('{') {
        let branches = list[..list.find('}').unwrap()].split(',').map(str::trim);
        return branches
            .filter(|branch| !branch.is_empty())
            .flat_map(|branch| follow(modules, start, branch))
            .collect();
    }
    let (name, rest) = path.split_at(path.find(|c| !is_in_name(c)).unwrap_or(path.len()));
    let next = if name == "super" {
        parent(start).to_owned()
    } else {
        join(start, name)
    };
    match rest.strip_prefix("::") {
        _ if name.is_empty() || !modules.contains_key(&next) => vec![start.to_owned()],
        Some(rest) => follow(modules, &next, rest),
        None => vec![next],
    }
}

fn imports(modules: &Modules, module: &str) -> BTreeSet<String> {
    // An inline module's `super` is the file itself.
    let code = modules[module].replace("    use super::*;", "");
    let after = |lead: &'static str| {
        code.match_indices(lead)
            .map(|(at, lead)| &code[at + lead.len()..])
    };
    let from_root = after("crate::").flat_map(|path| follow(modules, "", path));
    let from_parent = after("super::").flat_map(|path| follow(modules, parent(module), path));
    let from_children = after("use ").flat_map(|path| follow(modules, module, path));
    from_root
        .chain(from_parent)
        .chain(from_children)
        .filter(|other| other != module)
        .collect()
}

#[test]
fn no_files_import_each_other() {
    let modules = modules();
    let mut left: BTreeMap<_, _> = modules
        .keys()
        .map(|module| (module.clone(), imports(&modules, module)))
        .collect();
    assert!(left.values().map(BTreeSet::len).sum::<usize>() > modules.len());
    while let Some((leaf, _)) = left
        .iter()
        .find(|(_, imports)| imports.iter().all(|other| !left.contains_key(other)))
    {
        left.remove(&leaf.clone());
    }
    assert!(
        left.is_empty(),
        "these import from a cycle: {:?}",
        left.keys()
    );
}

#[test]
fn imports_point_down_and_never_through_the_root() {
    let modules = modules();
    let top = |module: &str| module.split("::").next().unwrap().to_owned();
    let layer = |module: &str| {
        LAYERS
            .iter()
            .position(|names| names.contains(&&*top(module)))
            .unwrap_or_else(|| panic!("`{module}` is in no layer"))
    };
    for module in modules.keys().filter(|module| !module.is_empty()) {
        for other in imports(&modules, module) {
            assert!(!other.is_empty(), "{module} imports through lib.rs");
            assert!(
                top(&other) == top(module) || layer(&other) < layer(module),
                "{module} imports {other}"
            );
        }
    }
}

#[test]
fn the_core_knows_nothing_of_tower_or_http() {
    for (module, code) in modules() {
        if !module.is_empty() && !module.starts_with("layer") && !module.starts_with("cli") {
            for name in ["tower::", "http::", "http_body", "reqwest::"] {
                assert!(!code.contains(name), "{module} uses {name}");
            }
        }
    }
}

/// In WebAssembly these would panic, have no seed, or keep what they learn in one instance.
#[test]
fn the_core_takes_its_clock_seeds_and_caches_from_the_platform() {
    let may_use_them = ["cli", "layer", "base::platform", "base::hash"];
    for (module, code) in modules() {
        if !may_use_them.iter().any(|name| module.starts_with(name)) {
            for name in [
                "Time::now",
                "Instant",
                ".elapsed()",
                "std::env",
                "RandomState",
                "quick_cache",
            ] {
                assert!(!code.contains(name), "{module} uses {name}");
            }
            let is_standard_map =
                |line: &str| line.contains("std::collections") && line.contains("Hash");
            assert!(
                !code.lines().any(is_standard_map),
                "{module} uses a standard hash table"
            );
        }
    }
}

#[test]
fn only_wire_asks_which_format_it_has() {
    for (module, code) in modules() {
        for format in promptpress::Format::ALL {
            assert!(
                module.starts_with("wire") || !code.contains(&format!("Format::{format:?}")),
                "{module} names {format}"
            );
        }
    }
}
