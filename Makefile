PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: install demo test lint reports

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[test,lint]"
	touch $@

demo: install
	$(BIN)/conjoint demo

test: install
	$(BIN)/python -m pytest -n auto --dist loadfile --nbval --nbval-current-env tests templates binder

reports: install
	$(BIN)/python reports/rebuild.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
