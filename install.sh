#!/usr/bin/env bash
# Installs Blender's system libraries where apt has them, Python 3.11, and bw-gym with its test tools into .venv.
set -euo pipefail
cd "$(dirname "$0")"

packages="libx11-6 libxi6 libxrender1 libxfixes3 libxxf86vm1 libxkbcommon0 libsm6 libgl1 libgomp1 libseccomp2"
python3 -c "import ensurepip" 2>/dev/null || packages+=" python3-venv"
packages+=" $*"
if command -v apt-get >/dev/null && ! dpkg -s $packages >/dev/null 2>&1; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -q
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $packages
fi

# uv fetches Python 3.11 if this machine has none.
python3 -m venv .venv-uv
.venv-uv/bin/pip install -q uv
.venv-uv/bin/uv venv -q --allow-existing --seed --python 3.11 .venv
.venv-uv/bin/uv pip install -q --python .venv -e ".[dev]"
