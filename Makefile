PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# A file's tests stay in one process, where they share a trained model. No idle thread spins.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive PYTHONDONTWRITEBYTECODE= \
	$(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: install demo check quick-tests test lint pins
.PHONY: bench bench-flood bench-generator bench-stream chaos chaos-stores experiments

install: $(INSTALLED)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --system-certs --compile-bytecode --python $(BIN)/python \
		-c constraints.txt -e '.[dev]'
	$(BIN)/python -m compileall -q ops workers ingest nn index rejoinder
	$(BIN)/python -m nn.precompile
	-$(BIN)/python -m index.encoder
	touch $@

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
		--no-annotate --no-header -o constraints.txt pyproject.toml

# ARGS="--model FOLDER" uses a trained model. No idle thread spins. ARGS=--help lists the rest.
bench: install
	$(BIN)/uv pip install --system-certs --quiet --python $(BIN)/python \
		-c constraints.txt -e '.[bench]'
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-generator: install
	$(BIN)/python -m benchmarks.generator $(ARGS)

chaos: install
	$(BIN)/python -m benchmarks.streaming.chaos $(ARGS)

bench-flood: install
	$(BIN)/python -m benchmarks.streaming.flood $(ARGS)

bench-stream: install
	$(BIN)/python -m benchmarks.streaming.speed $(ARGS)

chaos-stores: install
	$(BIN)/python -m benchmarks.stores.chaos $(ARGS)

experiments: install
	$(BIN)/python -m benchmarks.quality.experiments $(ARGS)
