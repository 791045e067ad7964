# `make demo` and `make test` each make their own virtual environment. The demo's has no torch.
PYTHON ?= python3
DEMO := .venv-demo/bin
DEV := .venv/bin
# Its C++ part links on its own, but its Python part wants another torch, so it is kept apart.
NEXT_EXECUTORCH := .venv/executorch-1.6.0
CXX_FILES = $(shell find benchmarks codegen examples kernels runtime tests \
                -name '*.h' -o -name '*.c' -o -name '*.cpp')

.PHONY: demo test lint format bench aten-table clean

demo: .venv-demo/ready
	$(DEMO)/cmake -S examples/demo -B build/demo -G Ninja -DCMAKE_BUILD_TYPE=Release \
	    -DCMAKE_MAKE_PROGRAM="$(CURDIR)/$(DEMO)/ninja" -Dedgekern_DIR="$$($(DEMO)/edgekern cmake-dir)"
	$(DEMO)/cmake --build build/demo
	build/demo/demo

test: lint $(NEXT_EXECUTORCH)/ready
	$(DEV)/pytest -n auto --dist loadfile $(PYTEST_FLAGS)

lint: .venv/ready
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports
	@$(DEV)/clang-format --dry-run -Werror $(CXX_FILES)

format: .venv/ready
	$(DEV)/ruff check --fix-only .
	$(DEV)/ruff format .
	@$(DEV)/clang-format -i $(CXX_FILES)

bench: .venv/ready
	$(DEV)/python benchmarks/run_all.py

aten-table: .venv/ready
	$(DEV)/python -m edgekern.declarations.aten > yaml/aten_schemas.txt.new
	mv yaml/aten_schemas.txt.new yaml/aten_schemas.txt

clean:
	rm -rf build dist .venv .venv-demo

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/pip install --quiet --editable .
	touch $@

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(DEV)/pip install --quiet --editable '.[test,lint]'
	touch $@

$(NEXT_EXECUTORCH)/ready: | .venv/ready
	$(DEV)/pip install --quiet --no-deps --no-compile --upgrade --target $(@D) executorch==1.6.0
	touch $@
