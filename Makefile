# orjson and ONNX Runtime have no build for a later Python than this file names.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
PACKAGING := pyproject.toml constraints.txt client/covey/version.py
# Formats and lints the console.
BIOME := npx --yes @biomejs/biome@2.6.13 check --error-on-warnings
PYTEST ?= -n 2 --dist loadgroup
# Without cached bytecode, every server and worker takes twice as long to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-quick lint format bench openapi constraints

run: .venv/.runtime
	$(BIN)/covey serve

# The kernels are compiled first, on all cores, so that no test's time limit covers that.
# The quick tests of `ml` run last, on kernels that check bounds and are compiled meanwhile.
test: .venv/.dev
	$(BIN)/covey compile
	NUMBA_BOUNDSCHECK=1 nice -n 19 $(BIN)/covey compile & compiling=$$!; \
		$(BIN)/pytest $(PYTEST) -m "slow or not ml"; status=$$?; wait $$compiling && exit $$status
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest $(PYTEST) -m "not slow" tests/ml

test-quick: .venv/.dev
	$(BIN)/covey compile
	$(BIN)/pytest $(PYTEST) -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIOME)

format: .venv/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIOME) --write

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(BENCH)

openapi: .venv/.dev
	$(BIN)/python scripts/openapi.py > openapi.json
	$(BIN)/python scripts/client_code.py

# Pins the newest versions that pyproject.toml allows.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version $(PYTHON_VERSION) --all-extras \
		--upgrade --no-header --no-annotate pyproject.toml -o constraints.txt

.venv/.runtime: $(PACKAGING) | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e .
	@touch $@

.venv/.dev: $(PACKAGING) | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e '.[dev]'
	@touch $@ .venv/.runtime

# At 450 MB, it is left out of the other extras. Without it, its one test is skipped.
.venv/.spark: constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt pyspark
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 14) and \
		'Covey needs Python 3.14. Name one: make PYTHON=/path/to/python3.14')"
	@$(PYTHON) -c "import sys; from ctypes.util import find_library as find; \
		from glob import glob; \
		sys.exit(0 if sys.platform != 'darwin' or find('omp') or glob('/opt/*/opt/libomp') \
		else 'On macOS, XGBoost needs OpenMP: brew install libomp')"
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
