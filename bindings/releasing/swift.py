"""The XCFramework, and the Swift package that downloads it. As a program, it builds the checkout's own."""

import argparse
import hashlib
import plistlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .libraries import CHECKOUT, IOS, MACOS, SIMULATOR, Library, build, copy_licences

MODULE = "CPromptPress"
FRAMEWORK = f"{MODULE}.xcframework"
SLICES = [("macos", None, MACOS), ("ios", None, IOS), ("ios", "simulator", SIMULATOR)]
ARCHITECTURES = {"aarch64": "arm64", "x86_64": "x86_64"}
MODULE_MAP = f'module {MODULE} {{\n    header "promptpress.h"\n    export *\n}}\n'

MANIFEST = """\
// swift-tools-version: 5.9
import PackageDescription

#if os(Linux)
    // From this release's archive for C.
    let library = Target.systemLibrary(name: "CPromptPress", pkgConfig: "promptpress-static")
#else
    let library = Target.binaryTarget(
        name: "CPromptPress",
        url: "{url}",
        checksum: "{checksum}")
#endif

let package = Package(
    name: "PromptPress",
    platforms: [{platforms}],
    products: [.library(name: "PromptPress", targets: ["PromptPress"])],
    targets: [library, .target(name: "PromptPress", dependencies: ["CPromptPress"])]
)
"""


def apple_targets(macos_only: bool) -> list[str]:
    return MACOS if macos_only else MACOS + IOS + SIMULATOR


def find_lipo() -> str:
    return shutil.which("lipo") or shutil.which("llvm-lipo") or sys.exit("lipo or llvm-lipo is needed")


def write_framework(folder: Path, libraries: dict[str, Library], lipo: str) -> None:
    """It has the layout that `xcodebuild -create-xcframework` gives, and so needs no Mac."""
    entries = []
    for platform, variant, targets in SLICES:
        if targets[0] not in libraries:
            continue
        architectures = [ARCHITECTURES[target.split("-")[0]] for target in targets]
        name = "-".join(filter(None, [platform, "_".join(architectures), variant]))
        # A module map at the top level would collide with any other XCFramework's.
        headers = folder / name / "Headers" / MODULE
        headers.mkdir(parents=True)
        shutil.copy(CHECKOUT / "include/promptpress.h", headers)
        (headers / "module.modulemap").write_text(MODULE_MAP)
        archives = [libraries[target].archive for target in targets]
        subprocess.run([lipo, "-create", *archives, "-output", folder / name / "libpromptpress.a"], check=True)
        entry = {
            "LibraryIdentifier": name,
            "LibraryPath": "libpromptpress.a",
            "BinaryPath": "libpromptpress.a",
            "HeadersPath": "Headers",
            "SupportedArchitectures": architectures,
            "SupportedPlatform": platform,
        }
        entries.append(entry | ({"SupportedPlatformVariant": variant} if variant else {}))
    info = {"AvailableLibraries": entries, "CFBundlePackageType": "XFWK", "XCFrameworkFormatVersion": "1.0"}
    (folder / "Info.plist").write_bytes(plistlib.dumps(info))


def write_package(folder: Path, framework: Path, assets: Path, download_url: str, macos_only: bool) -> None:
    zipped = Path(shutil.make_archive(str(assets / FRAMEWORK), "zip", framework.parent, framework.name))
    shutil.copytree(CHECKOUT / "bindings/swift/Sources", folder / "Sources")
    copy_licences(folder)
    manifest = MANIFEST.format(
        url=f"{download_url}/{zipped.name}",
        checksum=hashlib.sha256(zipped.read_bytes()).hexdigest(),
        platforms=".macOS(.v11)" if macos_only else ".macOS(.v11), .iOS(.v14)",
    )
    (folder / "Package.swift").write_text(manifest)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("build-xcframework")
    parser.add_argument("--macos-only", action="store_true", help="leave iOS out")
    wanted, tool, out = (
        apple_targets(parser.parse_args().macos_only),
        find_lipo(),
        CHECKOUT / "bindings/swift" / FRAMEWORK,
    )
    with tempfile.TemporaryDirectory() as work:
        built = build(wanted, Path(work))
        shutil.rmtree(out, ignore_errors=True)
        write_framework(out, built, tool)
