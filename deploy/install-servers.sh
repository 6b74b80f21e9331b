#!/usr/bin/env bash
# Gets what the tests and `make stack` run beside Python: Redis, Chromium and Triton.
set -euo pipefail

wanted=()
command -v redis-server >/dev/null || wanted+=(redis-server)
command -v chromium >/dev/null || wanted+=(chromium fonts-dejavu-core)
command -v strace >/dev/null || wanted+=(strace)
.venv/bin/python -c "import cv2" 2>/dev/null || wanted+=(libgl1 libglib2.0-0)
if ((${#wanted[@]})); then
  if command -v apt-get >/dev/null; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq --yes --no-install-recommends "${wanted[@]}" >/dev/null
  else
    echo "Install ${wanted[*]} to run every test; those that need them will skip." >&2
  fi
fi

# NVIDIA's wheel holds the real server. It pins NumPy 1, so it stays outside the environment.
mkdir -p .tools
if [[ "$(uname -sm)" == "Linux x86_64" && ! -d .tools/triton/pytriton ]]; then
  .venv/bin/pip install --quiet --disable-pip-version-check --no-deps --target .tools/triton \
    nvidia-pytriton==0.7.0
fi
if [[ -d .tools/triton/pytriton ]]; then
  server=.tools/triton/pytriton/tritonserver
  version=$(.venv/bin/python -c "import sysconfig; print(sysconfig.get_python_version())")
  stub="$server/python_backend_stubs/$version/triton_python_backend_stub"
  if [[ -f "$stub" ]]; then
    cp "$stub" "$server/backends/python/"
  else
    echo "This Triton has no backend for Python $version; the tests that need it will skip." >&2
  fi
fi
