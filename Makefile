# `make demo` and `make test` each set up all that they need in .venv.
PYTHON ?= python3
# The release that we develop on. `make clean test TORCH=torch` takes the newest supported one.
TORCH ?= torch==2.13.0
BIN := .venv/bin
# Tests and benchmarks take the line reader's networks from this wheel, and never import it.
LINE_READER_COPY := rapidocr==3.10.0

.PHONY: demo test test-peers lint yardstick examples clean

# On the CPU, so that it downloads only the small models.
demo: .venv/installed
	$(BIN)/ocr run examples/scan.pdf --device cpu
	@cat output/scan.md

# Small networks leave a second thread idle, so two processes of one thread each are quicker.
test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

# The tests against other programs. llama-server and chromium must be on PATH.
test-peers: .venv/dev-installed
	$(BIN)/pip install -e '.[peers]'
	OMP_NUM_THREADS=1 $(BIN)/pytest -m 'ray or llama_cpp or browser'

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# The peers get an environment of their own. Tesseract is run if it is on PATH.
yardstick: .venv/dev-installed
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip install -q pymupdf4llm liteparse rapidocr onnxruntime
	$(BIN)/ocr models pull granite-docling
	$(BIN)/python benchmarks/yardstick.py --peers .venv/peers/bin/python $(FLAGS)

examples: .venv/dev-installed
	$(BIN)/python benchmarks/line_reader_copy.py .venv/line-model
	$(BIN)/ocr run examples/scan.pdf --device cpu --line-model .venv/line-model -o examples/output -f md -f json --no-cache --overwrite
	$(BIN)/python -c 'import json, ocrcli; print(json.dumps(ocrcli.Document.model_json_schema(), indent=2))' > docs/result.schema.json

clean:
	rm -rf .venv build dist *.egg-info ocrcli/engine/cpu/*.so

# Unlike an ordinary install, an editable one compiles no bytecode, and each process would start slower.
.venv/installed: pyproject.toml setup.py $(wildcard ocrcli/engine/cpu/*.[ch])
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install '$(TORCH)' -e .
	$(BIN)/python -m compileall -q ocrcli models
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install -e '.[dev]'
	$(BIN)/pip install --no-deps $(LINE_READER_COPY)
	touch $@
