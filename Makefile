PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint bench

demo: $(VENV)/.demo
	$(BIN)/evalpipe run $(wildcard configs/examples/*.yaml) configs/examples/suites/release-gate.yaml
	$(BIN)/evalpipe explore "$$(dirname "$$(ls reports/detection/*/manifest.json | tail -n 1)")"

# Under PYTHONDONTWRITEBYTECODE, every process that a test starts would compile the package again.
test: $(VENV)/.dev
	$(BIN)/python -m compileall -q evalpipe
	$(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npx --yes @biomejs/biome@2.6.11 lint --error-on-warnings $(wildcard templates/*.js templates/*/*.js)

bench: $(VENV)/.bench
	$(BIN)/python -m tests.speed $(ARGS)

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.demo: $(VENV)/.base
	$(BIN)/python -m pip install --quiet --editable ".[medical,rotated]"
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
