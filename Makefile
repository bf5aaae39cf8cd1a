PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint pins
.PHONY: bench bench-generator bench-stream chaos chaos-stores experiments

install: $(INSTALLED)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --system-certs --compile-bytecode --python $(BIN)/python \
		-c constraints.txt -e '.[dev]'
	$(BIN)/python -m nn.precompile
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
	$(BIN)/uv pip compile --system-certs --quiet --universal --python-version 3.11 --all-extras \
		--no-annotate --no-header -o constraints.txt pyproject.toml

# ARGS="--model FOLDER" uses a trained model. ARGS=--help lists the rest.
bench: install
	$(BIN)/uv pip install --system-certs --quiet --python $(BIN)/python \
		-c constraints.txt -e '.[bench]'
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-generator: install
	$(BIN)/python -m benchmarks.generator $(ARGS)

chaos: install
	$(BIN)/python -m benchmarks.streaming.chaos $(ARGS)

bench-stream: install
	$(BIN)/python -m benchmarks.streaming.speed $(ARGS)

chaos-stores: install
	$(BIN)/python -m benchmarks.stores.chaos $(ARGS)

experiments: install
	$(BIN)/python -m benchmarks.quality.experiments $(ARGS)
