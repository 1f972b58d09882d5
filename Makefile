PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PIP := $(BIN)/pip install -c constraints.txt

.PHONY: study lab test test-slow notebooks

study: $(READY)  # for other corpora: make study ON="stanford yelp"
	$(BIN)/adclib study $(ON)

lab: $(READY)
	$(BIN)/adclib lab

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

test-slow: $(READY)  # needs Chromium or Chrome on PATH
	$(PIP) -e ".[browser]"
	$(BIN)/pytest -m slow

notebooks: $(READY)  # refresh the chapters' saved outputs and tests/expected
	$(BIN)/python -m tests.refresh

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("adclib needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
ifeq ($(shell uname -s)$(shell command -v nvidia-smi),Linux)
# PyPI's torch for Linux brings gigabytes of CUDA. With no GPU, and no torch at hand, try the CPU build.
	-$(PIP) --no-deps --no-index torch 2>/dev/null || \
		$(PIP) --no-deps --retries 1 --index-url https://download.pytorch.org/whl/cpu torch
endif
	$(PIP) -e ".[dev]"
	touch $@
