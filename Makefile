PYTHON ?= python3
BIN := .venv/bin

.PHONY: verify test test-ocr test-torch lint reports

verify: .venv/base
	$(BIN)/ungarble verify

test: .venv/test
	$(BIN)/pytest -n auto --dist loadscope

test-torch: .venv/test-torch
	$(BIN)/pytest -m torch tests/export

# These tests download and run the formula model, and take minutes.
test-ocr: .venv/ocr
	$(BIN)/pytest -m ocr_model tests/documents/ocr

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy --strict ungarble derivations numeric

reports: .venv/base
	$(BIN)/ungarble report chhikara-mckeon --out reports
	$(BIN)/ungarble report krishnan --out reports

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test .venv/test-torch .venv/lint .venv/ocr: .venv/base
	$(BIN)/pip install --quiet --editable '.[test,$(@F)]'
	touch $@
