# shellcheck shell=bash
# Installs what CI needs, once, into a cache outside the checkout.

cache=${PROMPTPRESS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/promptpress}
mkdir -p "$cache"

# Sets $python.
need_python() {
    python=$cache/python/bin/python
    [[ -x $python ]] || python3 -m venv "$cache/python"
    "$python" -m pip install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
}
