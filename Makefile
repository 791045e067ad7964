# `make demo` and `make test` each make their own virtual environment. The demo's has no torch.
PYTHON ?= python3
DEMO := .venv-demo/bin
DEV := .venv/bin
# Its C++ part links on its own, but its Python part wants another torch, so it is kept apart.
NEXT_EXECUTORCH := .venv/executorch-1.6.0
# The oracle for the kernel language. Its interpreter needs an older NumPy than the other tests.
TRITON := .venv/triton-3.6.0
CXX_FILES = $(shell find benchmarks codegen examples kernels runtime tests \
                -name '*.h' -o -name '*.c' -o -name '*.cpp' -o -name '*.cu')

.PHONY: demo references test test-long lint format bench gpu-check aten-table config-page operators-page clean

demo: .venv-demo/ready
	$(DEMO)/cmake -S examples/demo -B build/demo -G Ninja -DCMAKE_BUILD_TYPE=Release \
	    -DCMAKE_MAKE_PROGRAM="$(CURDIR)/$(DEMO)/ninja" -Dedgekern_DIR="$$($(DEMO)/edgekern cmake-dir)"
	$(DEMO)/cmake --build build/demo
	build/demo/demo

references: $(NEXT_EXECUTORCH)/ready $(TRITON)/ready

test: lint references
	$(DEV)/pytest -n auto --dist loadfile $(PYTEST_FLAGS)

test-long: lint references
	$(DEV)/pytest -n auto --dist loadfile -m "" $(PYTEST_FLAGS)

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
	$(DEV)/pip install --quiet --editable '.[bench]'
	for name in compiled_models tuning streaming scheduling firmware compile_time models operators code_size gemm lookup generator python_kernels; do \
	    $(DEV)/python benchmarks/$$name.py || exit 1; done

# It installs nothing: PYTHON must have PyTorch for CUDA. See docs/cuda-checks.md.
gpu-check:
	PYTHONPATH="$(CURDIR)/codegen:$(CURDIR)/tests:$(CURDIR)/benchmarks" $(PYTHON) tools/gpu_check.py

aten-table: .venv/ready
	$(DEV)/python -m edgekern.declarations.aten > yaml/aten_schemas.txt.new
	mv yaml/aten_schemas.txt.new yaml/aten_schemas.txt

config-page: .venv/ready
	$(DEV)/python tools/config_page.py > docs/options.md.new
	mv docs/options.md.new docs/options.md

operators-page: .venv/ready
	$(DEV)/python tools/operators_page.py > docs/operators.md.new
	mv docs/operators.md.new docs/operators.md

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

# It has no wheel for Python 3.10, but any wheel has the C++ part.
$(NEXT_EXECUTORCH)/ready: | .venv/ready
	$(DEV)/pip install --quiet --no-deps --no-compile --upgrade --target $(@D) \
	    --python-version 3.11 --ignore-requires-python executorch==1.6.0
	touch $@

$(TRITON)/ready: | .venv/ready
	$(DEV)/pip install --quiet --upgrade --target $(@D) triton==3.6.0 'numpy<2.4'
	touch $@
