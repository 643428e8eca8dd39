PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-kafka kafka test-lowest lint constraints

demo: .venv/installed .venv/kernels
	$(BIN)/monitor demo --report demo-report.html

test: .venv/installed-dev .venv/kernels
	$(BIN)/python -m tests.warm
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 4 --dist loadfile -m "not slow"

# With real servers, browsers and killed processes.
test-slow: .venv/installed-dev .venv/kernels
	$(BIN)/python -m tests.warm
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile -m slow

# Against Apache Kafka, which needs Java 17, Maven and openssl.
test-kafka: .venv/installed-dev .venv/kernels kafka
	$(BIN)/python -m tests.warm
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/kafka/test_*.py

kafka: tests/kafka/target/fetched

tests/kafka/target/fetched: tests/kafka/pom.xml
	rm -rf tests/kafka/target
	mvn --batch-mode --quiet --file $<
	touch $@

# The tests, with each direct dependency at its lower bound, in an environment and a Numba cache of their own.
test-lowest:
	$(PYTHON) -m venv --clear .venv-lowest
	sed -nE 's/^    "([a-z0-9.-]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml > .venv-lowest/bounds.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/bounds.txt --editable '.[dev]'
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/kernels OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		.venv-lowest/bin/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

constraints: .venv/installed-dev
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed

# Numba's cache does not notice a change to a kernel that another file inlines.
.venv/kernels: $(shell grep -rlE '^@(kernel|inline)' --include '*.py' detectors monitor) | $(BIN)/pip
	find detectors monitor -name '*.nb[ci]' -delete
	touch $@
