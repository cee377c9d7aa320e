"""Checks a release's XCFramework as far as that can be done without a Mac: layout, architectures, platforms and symbols.

usage: check_apple.py RELEASE     (with LLVM's tools on the PATH)
"""

import plistlib
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HEADER = Path(__file__).parents[2].joinpath("include/promptpress.h").read_text()
API = {f"_{name}" for name in re.findall(r"^\w.*\b(promptpress_\w+)\(", HEADER, re.MULTILINE)}
# Each slice's architectures, its platform as the linker names it, and the oldest system.
SLICES = {
    "macos-arm64_x86_64": (["arm64", "x86_64"], "macos", "11.0"),
    "ios-arm64": (["arm64"], "ios", "14.0"),
    "ios-arm64_x86_64-simulator": (["arm64", "x86_64"], "ios-simulator", "14.0"),
}


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def check_library(fat: Path, architecture: str, platform: str, oldest: str, work: Path) -> None:
    thin = work / "thin.a"
    run("llvm-lipo", fat, "-thin", architecture, "-output", thin)
    assert set(run("llvm-nm", "-gUj", thin).split()) - {"promptpress.o:"} == API, (fat, architecture)
    needed = run("llvm-nm", "-uj", thin).split()
    assert not [name for name in needed if re.match("__ZN|__R|_+rust", name)], needed
    assert f"minos {oldest}" in run("llvm-objdump", "--macho", "--private-headers", thin)
    # LLVM's linker refuses a wrong platform and a broken object. Apple's own libraries are not here.
    version = ["-platform_version", platform, oldest, oldest]
    rest = ["-dylib", "-all_load", "-undefined", "dynamic_lookup", "-fatal_warnings", "-o", str(work / "linked")]
    run("rust-lld", "-flavor", "darwin", "-arch", architecture, *version, *rest, thin)


def main() -> None:
    release = Path(sys.argv[1])
    has_ios = ".iOS(" in (release / "swift/Package.swift").read_text()
    with tempfile.TemporaryDirectory() as work:
        zipfile.ZipFile(release / "assets/CPromptPress.xcframework.zip").extractall(work)
        framework = Path(work, "CPromptPress.xcframework")
        entries = plistlib.loads((framework / "Info.plist").read_bytes())["AvailableLibraries"]
        assert [entry["LibraryIdentifier"] for entry in entries] == list(SLICES)[: 3 if has_ios else 1]
        for entry in entries:
            folder = framework / entry["LibraryIdentifier"]
            architectures, platform, oldest = SLICES[folder.name]
            stated = [entry["SupportedPlatform"], entry.get("SupportedPlatformVariant")]
            assert "-".join(filter(None, stated)) == platform and entry["SupportedArchitectures"] == architectures
            headers, fat = folder / entry["HeadersPath"], folder / entry["LibraryPath"]
            assert [path.name for path in headers.iterdir()] == ["CPromptPress"]
            assert (headers / "CPromptPress/promptpress.h").read_text() == HEADER
            assert 'header "promptpress.h"' in (headers / "CPromptPress/module.modulemap").read_text()
            assert sorted(run("llvm-lipo", "-archs", fat).split()) == architectures
            for architecture in architectures:
                check_library(fat, architecture, platform, oldest, Path(work))
            print(f"{folder.name}: {len(API)} symbols")


if __name__ == "__main__":
    main()
