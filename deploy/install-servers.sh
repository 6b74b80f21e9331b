#!/usr/bin/env bash
# Gets what the tests and `make stack` run beside Python: Redis, Chromium and Triton, and the
# programs that check the deployment files. Those that are not system packages go in .tools.
set -euo pipefail

wanted=()
command -v redis-server >/dev/null || wanted+=(redis-server)
command -v chromium >/dev/null || wanted+=(chromium fonts-dejavu-core)
command -v strace >/dev/null || wanted+=(strace)
command -v openssl >/dev/null || wanted+=(openssl)
command -v wget >/dev/null || wanted+=(wget)
[[ -x /usr/sbin/dnsmasq ]] || wanted+=(dnsmasq-base)
# Triton has no backend for seewhy's Python, so it embeds the system's.
version=$(/usr/bin/python3 -c "import sysconfig; print(sysconfig.get_python_version())" || true)
/usr/bin/python3 -c "import ctypes; ctypes.CDLL('libpython$version.so.1.0')" 2>/dev/null ||
  wanted+=(libpython3-dev)
.venv/bin/python -c "import cv2" 2>/dev/null || wanted+=(libgl1 libglib2.0-0)
if ((${#wanted[@]})) || [[ ! -d .tools/debian ]]; then
  if command -v apt-get >/dev/null; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq --yes --no-install-recommends "${wanted[@]}" >/dev/null
    # Unpacked, since installing Prometheus would start it. Later Debians ship promtool apart.
    mkdir -p .tools/debs
    (cd .tools/debs && apt-get download -qq prometheus $(apt-cache pkgnames promtool) 2>/dev/null)
    for package in .tools/debs/*.deb; do dpkg-deb --extract "$package" .tools/debian; done
    rm -r .tools/debs
  else
    echo "Install prometheus ${wanted[*]} to run every test; those that need them will skip." >&2
  fi
fi

if [[ ! -d .tools/conda ]]; then
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix .tools/conda --override-channels -c conda-forge \
      docker-compose=5 etcd=3.4 grpcurl=1.9 kubernetes-client=1.34 kubernetes-server=1.34 nginx=1.31
  else
    echo "Install micromamba to run every test; those of the deployment files will skip." >&2
  fi
fi
mkdir -p .tools/bin
for program in /usr/sbin/dnsmasq "$PWD"/.tools/debian/usr/bin/{prometheus,promtool} \
  "$PWD"/.tools/conda/{bin/{docker-compose,etcd,grpcurl,kubectl,kube-apiserver},sbin/nginx}; do
  [[ ! -x "$program" ]] || ln -sf "$program" .tools/bin/
done
if command -v npm >/dev/null; then
  npm install --silent --no-audit --no-fund --no-package-lock --ignore-scripts --prefix docs/examples
else
  echo "Install Node.js 26 to run every test; that of its example will skip." >&2
fi

# NVIDIA's wheel holds the real server. It pins NumPy 1, so it stays outside the environment.
if [[ "$(uname -sm)" == "Linux x86_64" && ! -d .tools/triton/pytriton ]]; then
  .venv/bin/pip install --quiet --disable-pip-version-check --no-deps --target .tools/triton \
    nvidia-pytriton==0.7.0
fi
if [[ -d .tools/triton/pytriton ]]; then
  server=.tools/triton/pytriton/tritonserver
  stub="$server/python_backend_stubs/$version/triton_python_backend_stub"
  if [[ -f "$stub" ]]; then
    cp "$stub" "$server/backends/python/"
    .venv/bin/pip install --quiet --disable-pip-version-check --no-deps --upgrade \
      --python-version "$version" --target "$server/backends/python" "numpy>=2"
  else
    echo "This Triton has no backend for the system's Python $version; the tests that need it will skip." >&2
  fi
fi
