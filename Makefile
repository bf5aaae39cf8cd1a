PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
HAS_GPU := $(VENV)/has-faiss-gpu

export UV_COMPILE_BYTECODE ?= 1
INSTALL := $(BIN)/uv pip install --system-certs --python $(BIN)/python -c constraints.txt
GPU := --excludes ops/deploy/excludes/gpu.txt --group gpu
KEEP_GPU = $(if $(wildcard $(HAS_GPU)),$(GPU))
# It also removes whatever else the environment has, such as the tests' tools.
install_only = $(INSTALL) --exact --excludes ops/deploy/excludes/$1.txt $2 -e . \
	&& rm -f $(INSTALLED) $(HAS_GPU)

# A file's tests stay in one process, where they share a trained model. No idle thread spins.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive PYTHONDONTWRITEBYTECODE= \
	$(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: install install-gpu install-cpu install-draft install-desk
.PHONY: demo check quick-tests test lint pins
.PHONY: bench bench-flood bench-generator bench-gpu bench-million bench-stream
.PHONY: chaos chaos-stores experiments

# docs/how-to/install.md says what each install is for.
install: $(INSTALLED)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) $(KEEP_GPU) -e '.[dev]'
	$(BIN)/python -m compileall -q ops workers ingest nn index rejoinder
	$(BIN)/python -m nn.precompile
	-$(BIN)/python -m index.encoder
	touch $@

install-gpu: $(HAS_GPU)
	$(MAKE) --no-print-directory install

# Removing faiss-cpu deletes files that faiss-gpu shares, and torch may be the CPU's build.
$(HAS_GPU): | $(BIN)/uv
	rm -f $(INSTALLED)
	$(BIN)/uv pip uninstall --quiet --python $(BIN)/python faiss-cpu faiss-gpu torch
	$(INSTALL) $(GPU) -e '.[dev]'
	touch $@

# TORCH=pypi is for where PyTorch's own index can't be reached.
install-cpu: | $(BIN)/uv
ifeq ($(TORCH),pypi)
	$(call install_only,cpu)
else
	$(call install_only,cpu,--torch-backend cpu --reinstall-package torch) || { \
		echo "If PyTorch's index can't be reached: 'make install-cpu TORCH=pypi' takes PyPI's" \
			"larger torch, and 'make install-draft' needs none, but can't train." >&2; exit 1; }
endif
	$(BIN)/python -m nn.precompile
	-$(BIN)/python -m index.encoder

install-draft: | $(BIN)/uv
	$(call install_only,draft)
	-$(BIN)/python -m index.encoder

install-desk: | $(BIN)/uv
	$(call install_only,desk)

demo: install
	$(BIN)/rejoinder demo

# The tests that need no server, browser or training, with the linters beside them.
check: install
	$(MAKE) --no-print-directory --jobs 2 --output-sync lint quick-tests

quick-tests: install
	$(PYTEST) -m "not slow"

test: lint
	$(PYTEST)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: | $(BIN)/uv
	$(BIN)/uv pip compile --system-certs --quiet --universal --python-version 3.11 --all-extras \
		--group gpu --no-annotate --no-header -o constraints.txt pyproject.toml

# ARGS="--model FOLDER" uses a trained model. No idle thread spins. ARGS=--help lists the rest.
bench: install
	$(INSTALL) $(KEEP_GPU) --quiet -e '.[bench]'
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-gpu: install-gpu
	$(BIN)/python -m benchmarks.gpu $(ARGS)

bench-generator: install
	$(BIN)/python -m benchmarks.generator $(ARGS)

chaos: install
	$(BIN)/python -m benchmarks.streaming.chaos $(ARGS)

bench-flood: install
	$(BIN)/python -m benchmarks.streaming.flood $(ARGS)

bench-stream: install
	$(BIN)/python -m benchmarks.streaming.speed $(ARGS)

bench-million: install
	$(BIN)/python -m benchmarks.streaming.million $(ARGS)

chaos-stores: install
	$(BIN)/python -m benchmarks.stores.chaos $(ARGS)

experiments: install
	$(BIN)/python -m benchmarks.quality.experiments $(ARGS)
