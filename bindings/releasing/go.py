"""The Go module, with the header, the archives and the WebAssembly module inside, and a module proxy that serves it from files."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from .libraries import CHECKOUT, VERSION, Library, copy_licences

# bindings/go/library_cgo.go names the same.
PLATFORMS = {
    "x86_64-unknown-linux-gnu": ("linux", "amd64"),
    "aarch64-unknown-linux-gnu": ("linux", "arm64"),
    "x86_64-apple-darwin": ("darwin", "amd64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
}
# The C compiler always links these, and Apple's warns of a second mention.
ALWAYS_LINKED = {"-lc", "-lSystem"}

LINK = """\
package native

// Go's build cache does not see a changed archive, but it sees this hash of them: {digest}

{directives}
import "C"
"""


def write_module(folder: Path, module: str, libraries: dict[str, Library]) -> None:
    """All files stand beside the Go files that use them, since `go mod vendor` copies no others."""
    shutil.copytree(CHECKOUT / "bindings/go", folder, ignore=shutil.ignore_patterns("*_test.go", "*.wasm.gz"))
    copy_licences(folder)
    manifest = folder / "go.mod"
    manifest.write_text(manifest.read_text().replace("module promptpress", f"module {module}"))
    for source in folder.rglob("*.go"):
        source.write_text(source.read_text().replace('"promptpress/internal/', f'"{module}/internal/'))
    if subprocess.call([CHECKOUT / "bindings/build-wasm", folder / "internal/wasm/promptpress.wasm.gz"]) != 0:
        sys.exit("the WebAssembly module could not be built")
    write_libraries(folder / "internal/native", libraries)


def write_libraries(folder: Path, libraries: dict[str, Library]) -> None:
    shutil.copy(CHECKOUT / "include/promptpress.h", folder)
    digest, directives = hashlib.sha256(), []
    for target, (system, processor) in PLATFORMS.items():
        library, name = libraries[target], f"promptpress_{system}_{processor}"
        shutil.copy(library.archive, folder / f"lib{name}.a")
        digest.update(library.archive.read_bytes())
        others = [flag for flag in library.system_libraries() if flag not in ALWAYS_LINKED]
        directives.append(" ".join([f"// #cgo {system},{processor} LDFLAGS: -L${{SRCDIR}} -l{name}", *others]))
    (folder / "link.go").write_text(LINK.format(digest=digest.hexdigest()[:16], directives="\n".join(directives)))


def write_proxy(proxy: Path, module: str, folder: Path) -> None:
    escaped = re.sub("[A-Z]", lambda capital: "!" + capital[0].lower(), module)
    versions, version = proxy / escaped / "@v", f"v{VERSION}"
    versions.mkdir(parents=True)
    (versions / "list").write_text(f"{version}\n")
    (versions / f"{version}.info").write_text(json.dumps({"Version": version}))
    shutil.copy(folder / "go.mod", versions / f"{version}.mod")
    with zipfile.ZipFile(versions / f"{version}.zip", "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(folder.rglob("*")):
            if file.is_file():
                archive.write(file, f"{module}@{version}/{file.relative_to(folder).as_posix()}")
