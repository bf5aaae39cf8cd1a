PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint pins

install: $(INSTALLED)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --system-certs --compile-bytecode --python $(BIN)/python \
		-c constraints.txt -e '.[dev]'
	touch $@

demo: install
	$(BIN)/rejoinder demo

test: lint
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: | $(BIN)/uv
	$(BIN)/uv pip compile --system-certs --quiet --universal --python-version 3.11 --extra dev \
		--no-annotate --no-header -o constraints.txt pyproject.toml

.PHONY: chaos bench-stream

# ARGS="--model FOLDER" uses a trained model. ARGS=--help lists the rest.
chaos: install
	$(BIN)/python -m benchmarks.streaming.chaos $(ARGS)

bench-stream: install
	$(BIN)/python -m benchmarks.streaming.speed $(ARGS)

.PHONY: chaos-stores

chaos-stores: install
	$(BIN)/python -m benchmarks.stores.chaos $(ARGS)

.PHONY: experiments

experiments: install
	$(BIN)/python -m benchmarks.experiments $(ARGS)
