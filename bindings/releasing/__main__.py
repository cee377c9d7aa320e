"""Builds the program for Linux and the packages for C, Go and Swift into a folder, ready to publish. It publishes nothing."""

import argparse
import hashlib
import re
import tempfile
from pathlib import Path

from . import go, swift
from .libraries import LINUX, VERSION, build, write_c_archive
from .program import write_program_archive

# These go into Swift's and Go's source as they are.
URL = re.compile(r"https://[\w.-]+(:\d+)?(/[\w.~%+-]+)*", re.ASCII)
MODULE_PATH = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+(/[\w~-][\w.~-]*)*", re.ASCII)


def https_url(text: str) -> str:
    if not URL.fullmatch(text.rstrip("/")):
        raise argparse.ArgumentTypeError("it must be like https://example.org/team/promptpress")
    return text.rstrip("/").removesuffix(".git")


def main() -> None:
    parser = argparse.ArgumentParser("bindings/release", description=__doc__)
    parser.add_argument("url", type=https_url, help="the repository that users will depend on")
    parser.add_argument("folder", type=Path, help="where to write; it must be new or empty")
    parser.add_argument("--go-module", metavar="PATH", help="default: the URL without https://")
    parser.add_argument(
        "--download-url",
        type=https_url,
        metavar="URL",
        help=f"where the assets will be; default: URL/releases/download/v{VERSION}",
    )
    parser.add_argument("--macos-only", action="store_true", help="leave iOS out of the XCFramework")
    arguments = parser.parse_args()
    out: Path = arguments.folder
    module = arguments.go_module or arguments.url.removeprefix("https://")
    download_url = arguments.download_url or f"{arguments.url}/releases/download/v{VERSION}"
    if not MODULE_PATH.fullmatch(module):
        parser.error(f"{module} is no path of a Go module; give one with --go-module")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        parser.error(f"{out} is not an empty folder")
    lipo = swift.find_lipo()

    with tempfile.TemporaryDirectory() as work:
        libraries = build(LINUX + swift.apple_targets(arguments.macos_only), Path(work))
        assets, framework = out.resolve() / "assets", Path(work, swift.FRAMEWORK)
        assets.mkdir(parents=True)
        for library in libraries.values():
            write_c_archive(library, assets)
        for target in LINUX:
            write_program_archive(target, assets)
        go.write_module(out / "go", module, libraries)
        go.write_proxy(out / "go-proxy", module, out / "go")
        swift.write_framework(framework, libraries, lipo)
        swift.write_package(out / "swift", framework, assets, download_url, arguments.macos_only)
    sums = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in sorted(assets.iterdir())]
    (assets / "SHA256SUMS").write_text("".join(sums))
    print(f"Commit what is in {out}/go and {out}/swift to the repository's root, and tag that v{VERSION}.")
    print(f"Put what is in {out}/assets at {download_url}/.")


main()
