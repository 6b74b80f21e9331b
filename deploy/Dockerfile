# Three images, chosen with --target. Build from the repository's root:
#   docker build -f deploy/Dockerfile --target slim -t seewhy-slim:local .
# `make images` runs these steps, all but the system's own, without Docker.

FROM python:3.14-slim-bookworm AS base
# A container's root is read-only, so Python's own library is compiled now. A new volume takes
# the owner and mode of the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp seewhy \
    && install -d -o seewhy -g seewhy /secrets/tls /secrets/tokens /secrets/redis /secrets/grafana \
    && install -d -o seewhy -g seewhy -m 700 /secrets/client /data /models \
    && python -m compileall -q -x '/tests?/' /usr/local/lib/python3.14
ARG PIP_NO_CACHE_DIR=1
WORKDIR /opt/seewhy/source
COPY constraints.txt pyproject.toml ./
RUN python -m venv /opt/seewhy/venv
ENV PATH=/opt/seewhy/venv/bin:$PATH
RUN pip install -c constraints.txt --upgrade pip
# All that is written at run time goes to /data, /models or /tmp.
ENV SEEWHY_DATA_DIR=/data SEEWHY_MODEL_DIR=/models SEEWHY_CACHE_DIR=/models/.cache \
    HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba PYTHONDONTWRITEBYTECODE=1


# Gaze and statistics: no torch.
FROM base AS slim
RUN pip install -c constraints.txt --group slim
COPY README.md ./
COPY services services
RUN pip install --build-constraint constraints.txt --no-deps .
COPY deploy/make-secrets.sh /opt/seewhy/
USER 10001:10001
ENTRYPOINT ["seewhy"]


FROM base AS everything
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgl1 libglib2.0-0 libxcb1 libegl1 libgles2 \
    && rm -rf /var/lib/apt/lists/*
COPY README.md ./
COPY services services
RUN pip install --build-constraint constraints.txt -c constraints.txt .


# Any service. Detection and face need this one.
FROM everything AS full
USER 10001:10001
ENTRYPOINT ["seewhy"]


# NVIDIA's server, from their wheel, with our models. x86-64 only. CUDA comes with torch.
# It has no backend for Python 3.14, so it embeds Debian's, which only relays to seewhy.
FROM everything AS triton
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3 libpython3.11 \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --no-deps --target /opt/seewhy/triton nvidia-pytriton==0.7.0
WORKDIR /opt/seewhy/triton/pytriton/tritonserver
RUN cp python_backend_stubs/"$(py3versions -dv)"/triton_python_backend_stub backends/python/
RUN pip install --no-deps --python-version "$(py3versions -dv)" --target backends/python numpy==2.4.6
COPY deploy/triton/models /opt/seewhy/repository
ENV PATH=/usr/bin:$PATH:/opt/seewhy/triton/pytriton/tritonserver/bin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
ENTRYPOINT ["tritonserver", "--model-repository=/opt/seewhy/repository", \
    "--backend-directory=/opt/seewhy/triton/pytriton/tritonserver/backends", \
    "--http-address=0.0.0.0", "--grpc-address=0.0.0.0", "--metrics-address=0.0.0.0"]
