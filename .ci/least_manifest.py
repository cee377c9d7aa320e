"""Writes a manifest of the library in which each dependency is pinned to the least version that Cargo.toml allows.

usage: least_manifest.py FOLDER

The program and the examples are left out, and the tests' own dependencies may be of any age. They would only raise
the versions, and no user of the library has them.
"""

import re
import sys
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

ONLY_FOR_EXAMPLES = ["async-openai"]


def as_table(dependency: str | dict[str, Any]) -> dict[str, Any]:
    return {"version": dependency} if isinstance(dependency, str) else dependency


def least(requirement: str) -> list[str]:
    """The three numbers of the first version in a requirement such as `1.2` or `>=0.24, <0.26`."""
    first = re.findall(r"[\d.]+", requirement)[0]
    return [*first.split("."), "0", "0"][:3]


def any_compatible(requirement: str) -> str:
    major, minor, _ = least(requirement)
    return f"0.{minor}" if major == "0" else major


def main(folder: str) -> None:
    manifest = tomllib.loads(Path("Cargo.toml").read_text())
    of_program = [name.removeprefix("dep:") for name in manifest["features"].pop("cli")]
    features = manifest["features"]
    for section in ("bin", "example", "test", "target"):
        del manifest[section]
    del features["capi"]
    manifest["package"] |= {"autobins": False, "autoexamples": False}
    manifest["workspace"] = {}
    manifest["lints"]["rust"]["unexpected_cfgs"] = "allow"
    manifest["profile"] = {"dev": {"debug": False, "package": {"*": {"opt-level": 1}}}}
    manifest["dependencies"] = {
        name: as_table(dependency) | {"version": "=" + ".".join(least(as_table(dependency)["version"]))}
        for name, dependency in manifest["dependencies"].items()
        if name not in of_program or name in features
    }
    manifest["dev-dependencies"] = {
        name: as_table(dependency) | {"version": any_compatible(as_table(dependency)["version"])}
        for name, dependency in manifest["dev-dependencies"].items()
        if name not in ONLY_FOR_EXAMPLES
    }
    Path(folder, "Cargo.toml").write_text(tomli_w.dumps(manifest))


if __name__ == "__main__":
    main(*sys.argv[1:])
