"""The archive of the program for a target, where `cargo binstall` looks for it. As a program, it builds some."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .libraries import BUILDS, CHECKOUT, OLDEST_SYSTEMS, VERSION, need_standard_library, write_archive


def compiler_settings(target: str) -> dict[str, str]:
    """The program has parts in C, so another processor's Linux takes Debian's cross compiler, unless one is named."""
    prefix = f"CARGO_TARGET_{target.upper().replace('-', '_')}"
    if target.endswith("-msvc"):
        # Otherwise the program needs Microsoft's C runtime to be installed.
        return {f"{prefix}_RUSTFLAGS": "-C target-feature=+crt-static"}
    linker = f"{prefix}_LINKER"
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    if "linux" not in target or target == host or linker in os.environ:
        return {}
    compiler = f"{target.split('-')[0]}-linux-gnu-gcc"
    if not shutil.which(compiler):
        sys.exit(f"{compiler} is needed to build the program for {target}")
    return {linker: compiler, f"CC_{target.replace('-', '_')}": compiler}


def write_program_archive(target: str, assets: Path) -> None:
    need_standard_library(target)
    builds = BUILDS / "programs"
    command = ["cargo", "build", "--quiet", "--locked", "--release", "--features", "cli", "--target", target]
    settings = {"CARGO_TARGET_DIR": str(builds), "CARGO_PROFILE_RELEASE_STRIP": "true", **compiler_settings(target)}
    if subprocess.call(command, cwd=CHECKOUT, env=os.environ | OLDEST_SYSTEMS | settings) != 0:
        sys.exit(f"the program for {target} could not be built")
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work, f"promptpress-cli-{VERSION}-{target}")
        folder.mkdir()
        shutil.copy(builds / target / "release" / ("promptpress.exe" if "windows" in target else "promptpress"), folder)
        write_archive(folder, assets)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python3 -m releasing.program")
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument("targets", nargs="+", metavar="TARGET")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for wanted in arguments.targets:
        write_program_archive(wanted, arguments.folder)
