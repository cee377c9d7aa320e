"""The static library for each target, and its archive for C."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r'^version = "(.*)"', (CHECKOUT / "Cargo.toml").read_text("utf-8"), re.MULTILINE)[0]
BUILDS = Path(os.environ.get("CARGO_TARGET_DIR", CHECKOUT / "target")).resolve()
LINUX = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"]
MACOS = ["aarch64-apple-darwin", "x86_64-apple-darwin"]
IOS = ["aarch64-apple-ios"]
SIMULATOR = ["aarch64-apple-ios-sim", "x86_64-apple-ios"]
OLDEST_SYSTEMS = {"MACOSX_DEPLOYMENT_TARGET": "11.0", "IPHONEOS_DEPLOYMENT_TARGET": "14.0"}


@dataclass
class Library:
    target: str
    # It holds `include` and `lib`.
    prefix: Path

    @property
    def archive(self) -> Path:
        return self.prefix / "lib/libpromptpress_static.a"

    @property
    def pkg_config_file(self) -> Path:
        return self.prefix / "lib/pkgconfig/promptpress-static.pc"

    def system_libraries(self) -> list[str]:
        return self.pkg_config_file.read_text().split("-lpromptpress_static")[1].split()


def need_standard_library(target: str) -> None:
    folder = subprocess.check_output(["rustc", "--print", "target-libdir", "--target", target], text=True).strip()
    if Path(folder).is_dir():
        return
    if not shutil.which("rustup") or subprocess.call(["rustup", "target", "add", target]) != 0:
        hint = "; --macos-only leaves iOS out" if target in IOS + SIMULATOR else ""
        sys.exit(f"Rust's standard library for {target} is missing{hint}")


def build(targets: list[str], work: Path) -> dict[str, Library]:
    for target in targets:
        need_standard_library(target)
    builds = BUILDS / "libraries"

    def install(target: str) -> Library:
        library = Library(target, work / f"promptpress-{VERSION}-{target}")
        # Most of a build runs on one core, and cargo locks its folder, so each has its own.
        settings = {"CARGO_BUILD_TARGET": target, "CARGO_TARGET_DIR": str(builds / target), "DESTDIR": ""}
        command = [str(CHECKOUT / "bindings/install"), "--static", str(library.prefix)]
        if subprocess.call(command, env=os.environ | OLDEST_SYSTEMS | settings, stdout=subprocess.DEVNULL) != 0:
            sys.exit(f"the library for {target} could not be built")
        print(f"built {target}: {library.archive.stat().st_size / 1e6:.1f} MB", file=sys.stderr)
        return library

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(targets, pool.map(install, targets), strict=True))


def copy_licences(folder: Path) -> None:
    for licence in CHECKOUT.glob("LICENSE-*"):
        shutil.copy(licence, folder)


def write_c_archive(library: Library, assets: Path) -> None:
    """It works wherever it is unpacked."""
    rest = library.pkg_config_file.read_text().split("\n", 1)[1]
    library.pkg_config_file.write_text("prefix=${pcfiledir}/../..\n" + rest)
    write_archive(library.prefix, assets)


def write_archive(folder: Path, assets: Path) -> None:
    copy_licences(folder)

    def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(assets / f"{folder.name}.tar.gz", "w:gz") as archive:
        archive.add(folder, folder.name, filter=without_owner)
