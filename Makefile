# Each target does its own set-up. It needs Python 3.11+; `make test` also needs npm and Chromium.
PYTHON ?= python3
BIN := .venv/bin
ANVIL := @foundry-rs/anvil@1.7.1

.PHONY: demo test lint format bench

demo: .venv/installed
	$(BIN)/scamgraph demo

test: .venv/installed-dev .tools/node_modules
	$(BIN)/pytest --numprocesses=auto --dist=loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

bench: .venv/installed-dev .tools/node_modules
	@$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev,gnn]'
	@touch $@ .venv/installed

.tools/node_modules:
	npm install --prefix .tools --no-save --no-package-lock --ignore-scripts $(ANVIL)
