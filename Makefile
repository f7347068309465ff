# Work in a checkout on Debian. Everything but system packages lands under build/.
BUILD := $(CURDIR)/build
VENV ?= $(BUILD)/venv
PREFIX := $(BUILD)/prefix
JOBS ?= $(shell nproc)
RUN := . "$(BUILD)/env.sh" &&
CXX_FILES = $(shell git ls-files '*.cc' '*.h')
export RENYI_RECORDINGS ?= $(abspath ../shared/recordings)

.PHONY: demo test build setup lint format stubs bench clean

demo: build
	$(RUN) python3 examples/demo.py

test: build
	build/cmake/tests/core/core_test
	$(RUN) python3 -m pytest -n $(JOBS)

build: setup
	@test -f build/cmake/build.ninja || cmake -S . -B build/cmake -G Ninja -DRENYI_BLOCKS=ON \
	    -DRENYI_TESTS=ON -DCMAKE_INSTALL_PREFIX="$(PREFIX)" -DRENYI_PYTHON_DIR=lib/python \
	    -DPython_EXECUTABLE="$(VENV)/bin/python3" -DCMAKE_INSTALL_MESSAGE=NEVER
	@cmake --build build/cmake -j $(JOBS) --target install
	@printf '%s\n' \
	    'export PATH="$(PREFIX)/bin:$(VENV)/bin:$$PATH"' \
	    'export PYTHONPATH="$(PREFIX)/lib/python$${PYTHONPATH:+:$$PYTHONPATH}"' \
	    'export GRC_BLOCKS_PATH="$(PREFIX)/share/gnuradio/grc/blocks$${GRC_BLOCKS_PATH:+:$$GRC_BLOCKS_PATH}"' \
	    > build/env.sh

setup:
	@scripts/apt-install $$(cat scripts/debian-packages.txt)
	@cmp -s scripts/requirements-dev.txt "$(VENV)/requirements.txt" || { \
	    /usr/bin/python3 -m venv --system-site-packages "$(VENV)" && \
	    "$(VENV)/bin/pip" install -q -r scripts/requirements-dev.txt && \
	    cp scripts/requirements-dev.txt "$(VENV)/requirements.txt"; }

lint: build
	$(RUN) ruff check . && ruff format --check . && mypy
	@clang-format --dry-run --Werror $(CXX_FILES)
	@mkdir -p build/tidy && sed 's/-fcx-limited-range//' build/cmake/compile_commands.json > build/tidy/compile_commands.json
	run-clang-tidy -quiet -j $(JOBS) -p build/tidy > build/clang-tidy.log 2>&1 || { cat build/clang-tidy.log; false; }

stubs: build
	$(RUN) scripts/make-stubs

format: setup
	"$(VENV)/bin/ruff" format -q . && "$(VENV)/bin/ruff" check --fix -q .
	@clang-format -i $(CXX_FILES)

bench: build
	$(RUN) for script in speed command coherence information accuracy impaired waveform fsk diagnosis; do \
	    echo "\n# $$script"; OPENBLAS_NUM_THREADS=1 python3 bench/$$script.py || exit; done

clean:
	rm -rf build
