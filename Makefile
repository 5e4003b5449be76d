PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/installed
	.venv/bin/wikiquake demo

test: .venv-dev/installed
	.venv-dev/bin/pytest

lint: .venv-dev/installed
	.venv-dev/bin/ruff check
	.venv-dev/bin/ruff format --check
	.venv-dev/bin/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
