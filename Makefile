# onnxruntime, which reads scans, has no build for a later Python.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALLED := .venv/installed
# We use none of llama.cpp's multimodal code, and leaving it out shortens the build.
export CMAKE_ARGS += -DLLAVA_BUILD=OFF

.PHONY: run rebuild test bench generated lock

run: $(INSTALLED)
	@$(BIN)/daat-locus daemon run --first-token

# After a change of GPU or toolkit.
rebuild:
	@-$(BIN)/pip uninstall -q -y llama-cpp-python
	@rm -f $(INSTALLED)
	@PIP_NO_CACHE_DIR=1 $(MAKE) --no-print-directory $(INSTALLED)

test: $(INSTALLED)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -q

bench: $(INSTALLED)-dev
	$(BIN)/python -m tests.bench.agent everyday final assistant
	$(BIN)/python -m tests.bench.engine
	$(BIN)/python -m tests.bench.scale
	$(BIN)/python -m tests.bench.index
	$(BIN)/python -m tests.bench.features
	$(BIN)/python -m tests.bench.memory

generated: $(INSTALLED)-dev
	$(BIN)/python -m tests.generated

lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version $(VERSION) --upgrade --no-header --no-annotate -q -o requirements.lock

# pip's cache may hold a build for the CPU, so a build for a GPU goes without it.
$(INSTALLED): pyproject.toml requirements.lock .python-version
	@$(PYTHON) -V 2>/dev/null | grep -qF ' $(VERSION).' || \
	  { echo "daat-locus needs Python $(VERSION). Install it, or name it: make PYTHON=/path/to/python"; exit 1; }
	@command -v $(CC) >/dev/null && command -v $(CXX) >/dev/null || \
	  { echo "No C/C++ compiler was found. Install build-essential (Debian, Ubuntu) or gcc-c++ (Fedora), or run xcode-select --install (macOS)."; exit 1; }
	@test -x $(BIN)/pip$(VERSION) || $(PYTHON) -m venv --clear .venv || { echo "Install python3-venv (Debian, Ubuntu), then run make again."; exit 1; }
	@echo "Installing into .venv. The first time, llama-cpp-python compiles for about five minutes, and longer for a GPU."
	@$(BIN)/pip show -qq llama-cpp-python 2>/dev/null || gpu=$$(scripts/gpu-backend) || exit; \
	  CMAKE_ARGS="$$CMAKE_ARGS $$gpu" $(BIN)/pip install -q $${gpu:+--no-cache-dir} -c requirements.lock -e . & pip=$$!; trap 'kill $$pip' INT TERM; seconds=0; \
	  while kill -0 $$pip 2>/dev/null; do sleep 1; seconds=$$((seconds + 1)); \
	    [ $$((seconds % 30)) -ne 0 ] || echo "Still installing and compiling ($$seconds s)."; done; wait $$pip
	@touch $@

$(INSTALLED)-dev: $(INSTALLED)
	$(BIN)/pip install -q -c requirements.lock -e '.[dev]'
	@touch $@
