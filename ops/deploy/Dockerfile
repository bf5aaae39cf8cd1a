# From the repository's root:
#   docker build -f ops/deploy/Dockerfile --target cpu -t rejoinder:cpu .
#   docker build -f ops/deploy/Dockerfile --target gpu -t rejoinder:gpu .

FROM python:3.11-slim AS build
RUN pip install --no-cache-dir "uv>=0.9" && uv venv /opt/rejoinder
ENV VIRTUAL_ENV=/opt/rejoinder UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /source
COPY pyproject.toml constraints.txt ./

# The libraries come before the source, so that a change of code reuses their layer.
FROM build AS build-cpu
RUN uv pip install --torch-backend cpu -c constraints.txt -r pyproject.toml
COPY . .
RUN uv pip install --no-deps .

# faiss-gpu and faiss-cpu both install the module `faiss`, so one must replace the other.
FROM build AS build-gpu
RUN uv pip install -c constraints.txt -r pyproject.toml \
    && uv pip uninstall faiss-cpu \
    && uv pip install -c constraints.txt "faiss-gpu>=1.15,<2"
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

# The wheels bring CUDA's libraries. The host supplies the driver.
FROM runtime AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-gpu /opt/rejoinder /opt/rejoinder
RUN python -m nn.precompile && python -m index.encoder $REJOINDER_DRAFTING__ENCODER

FROM runtime AS cpu
COPY --from=build-cpu /opt/rejoinder /opt/rejoinder
RUN python -m nn.precompile && python -m index.encoder $REJOINDER_DRAFTING__ENCODER
