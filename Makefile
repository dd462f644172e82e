# Needs only make and Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
# uv installs faster, where there is one.
INSTALL := $(if $(shell command -v uv),uv pip install --python $(BIN)/python,$(BIN)/python -m pip install)

.PHONY: demo test lint schema

demo: .venv/has-bionet
	$(BIN)/bionet run letters --engine brian2 --set data.split.writers=3 \
		--set training.epochs=2 --set training.test_every=2

test: .venv/has-test
	$(BIN)/pytest -n 2

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: .venv/has-bionet
	$(BIN)/python -m bionet.topology.json_schema docs/graph-file.schema.json

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-bionet: pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --editable .
	@touch $@

.venv/has-test .venv/has-lint: .venv/has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --editable ".[$*]"
	@touch $@ .venv/has-bionet
