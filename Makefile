PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_INPUTS := pyproject.toml setup.py $(shell find csrc -type f ! -name '*.pyc')

.PHONY: run test test-windows lint docs clean

run: $(VENV)/.installed
	$(BIN)/oddkit run configs/quickstart.yaml

# The tests fill the cores, so no library may spin; and compiling PyOD's code would take longer than
# running it on their few rows.
test: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q registry detectors rules  # Many tests start a process.
	OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive NUMBA_DISABLE_JIT=1 \
		$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist loadfile

test-windows:
	bash .ci/windows

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev
	$(BIN)/mkdocs build --strict

clean:
	rm -rf $(VENV) build site

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
