# From the repository's root:
#   docker build -f ops/deploy/Dockerfile --target cpu -t rejoinder:cpu .
#   docker build -f ops/deploy/Dockerfile --target gpu -t rejoinder:gpu .
#   docker build -f ops/deploy/Dockerfile --target desk -t rejoinder:desk .

FROM python:3.11-slim AS build
RUN pip install --no-cache-dir "uv>=0.13" && uv venv /opt/rejoinder
ENV VIRTUAL_ENV=/opt/rejoinder UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
COPY pyproject.toml constraints.txt ./
COPY ops/deploy/excludes excludes

# The libraries come before the source, so that a change of code reuses their layer.
FROM build AS build-cpu
RUN uv pip install -c constraints.txt -r pyproject.toml --excludes excludes/cpu.txt --torch-backend cpu
COPY . .
RUN uv pip install --no-deps .

FROM build AS build-gpu
RUN uv pip install -c constraints.txt -r pyproject.toml --excludes excludes/gpu.txt --group gpu
COPY . .
RUN uv pip install --no-deps .

FROM build AS build-desk
RUN uv pip install -c constraints.txt -r pyproject.toml --excludes excludes/desk.txt
COPY . .
RUN uv pip install --no-deps .

FROM python:3.11-slim AS runtime
RUN useradd --uid 10001 --create-home rejoinder \
    && install -d -o rejoinder /var/cache/rejoinder /opt/encoder
ENV PATH=/opt/rejoinder/bin:$PATH REJOINDER_HOME=/home/rejoinder NUMBA_CACHE_DIR=/var/cache/rejoinder
ENV REJOINDER_DRAFTING__ENCODER=/opt/encoder
USER 10001
WORKDIR /home/rejoinder
ENTRYPOINT ["rejoinder"]
CMD ["--help"]

FROM runtime AS desk
COPY --from=build-desk /opt/rejoinder /opt/rejoinder

# The wheels bring CUDA's libraries. The host supplies the driver.
FROM runtime AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-gpu /opt/rejoinder /opt/rejoinder
RUN python -m nn.precompile && python -m index.encoder $REJOINDER_DRAFTING__ENCODER

FROM runtime AS cpu
COPY --from=build-cpu /opt/rejoinder /opt/rejoinder
RUN python -m nn.precompile && python -m index.encoder $REJOINDER_DRAFTING__ENCODER
