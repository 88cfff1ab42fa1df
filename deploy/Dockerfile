# From the repository's root:
#   docker build -f deploy/Dockerfile --target service -t chronostream:0.2.0 .
#   docker build -f deploy/Dockerfile --target perceiver -t chronostream-perceiver:0.2.0 .

FROM python:3.11.16-slim-bookworm AS base
# numba compiles for the builder's own CPU unless told otherwise, and any other would then compile again.
ARG KERNEL_CPU=generic
ENV NUMBA_CPU_NAME=${KERNEL_CPU} \
    NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/tmp/kernels \
    PIP_NO_CACHE_DIR=1 \
    PIP_ROOT_USER_ACTION=ignore \
    PYTHONPATH=/app \
    PATH=/app/bin:${PATH} \
    CHRONOSTREAM_HOST=0.0.0.0 \
    CHRONOSTREAM_DATA=/data
RUN groupadd --gid 10001 chronostream \
    && useradd --uid 10001 --gid 10001 --home-dir /data --shell /usr/sbin/nologin chronostream \
    && install --directory --owner 10001 --group 10001 /data
# The libraries come before the source, so that a change to it reuses their layers.
COPY constraints.txt pyproject.toml deploy/image/requirements.py /build/
# The viewer's upload reads bags and phones' exports.
RUN python /build/requirements.py /build/pyproject.toml recordings ros > /build/service.txt \
    && pip install --constraint /build/constraints.txt --requirement /build/service.txt
ENTRYPOINT ["sh", "/app/entrypoint.sh"]

FROM base AS build
COPY . /source
RUN pip install --no-deps --target /app /source \
    && cp /source/deploy/image/entrypoint.sh /app/ \
    && NUMBA_CACHE_DIR=/app/kernels python /source/deploy/image/compile_kernels.py \
    && chmod -R a+rX /app

# PyPI's torch brings its own CUDA libraries, so the host needs only the driver. It runs on a CPU too.
FROM base AS perceiver
# On a GPU, torch builds a few Triton kernels when they are first used.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
RUN python /build/requirements.py /build/pyproject.toml open models > /build/models.txt \
    && pip install --constraint /build/constraints.txt --requirement /build/models.txt
# GKE mounts the driver at /usr/local/nvidia, and tells neither the loader nor the shell.
ENV HF_HOME=/data/huggingface \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    PATH=${PATH}:/usr/local/nvidia/bin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build /app /app
USER 10001:10001
EXPOSE 8500
CMD ["perceiver"]

FROM base AS service
# A replica's work is small arrays on many threads, for which a pool the size of the host is only a cost.
ENV OPENBLAS_NUM_THREADS=1
COPY --from=build /app /app
USER 10001:10001
EXPOSE 8400
CMD ["serve"]
