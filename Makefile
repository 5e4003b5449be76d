PYTHON ?= python3

.PHONY: demo test lint bench check-wheel

demo: .venv/installed
	.venv/bin/wikiquake demo

test: .venv-dev/installed
	.venv-dev/bin/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv-dev/installed
	.venv-dev/bin/ruff check
	.venv-dev/bin/ruff format --check
	.venv-dev/bin/lint-imports --no-logo
	.venv-dev/bin/mypy
	.venv-dev/bin/mypy --platform win32 --cache-dir .mypy_cache/win32

bench: .venv-dev/installed
	.venv-dev/bin/python -m benchmarks $(ARGS)

check-wheel:
	$(PYTHON) scripts/check_install.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --editable '.[dev]'
	touch $@
