# Every target does its own set-up: the libraries, a virtual environment in .venv, and the build in build/.

PYTHON ?= python3
JOBS ?= $(shell nproc)
export ROBOSPOOL_JUDGES ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/robospool/judges
export CCACHE_BASEDIR = $(CURDIR)
export PATH := $(CURDIR)/build/bin:$(PATH)
configuration = -G Ninja -DROBOSPOOL_TESTS=ON -DPython_EXECUTABLE=$(CURDIR)/.venv/bin/python \
  -DCMAKE_CXX_COMPILER_LAUNCHER=ccache $(CMAKE_FLAGS)
# Ninja takes no lock, and two builds in one folder link against each other's half-written libraries.
compile = flock build cmake --build build -j $(JOBS)

# "system", or "conda" for conda-forge's in .conda/. The first build's choice stays until `make clean`.
ifndef LIBRARIES
  LIBRARIES := $(shell test ! -d .conda && tools/system-packages.sh --possible && echo system || echo conda)
endif
ifeq ($(LIBRARIES),conda)
  install_libraries = tools/conda-env.sh .conda --file environment.yml
  venv_python = .conda/bin/python
  export PATH := $(CURDIR)/.conda/bin:$(PATH)
  configuration += -DCMAKE_PREFIX_PATH=$(CURDIR)/.conda -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++
else
  install_libraries = tools/system-packages.sh
  install_test_programs = tools/system-packages.sh chromium curl ffmpeg
  venv_python = $(PYTHON)
endif

.PHONY: build demo reference test interop sanitize fuzz lint format bench wheel test-wheel clean

.venv/.build: pyproject.toml tools/system-packages.sh environment.yml
	$(install_libraries)
	test -x .venv/bin/python || $(venv_python) -m venv .venv
	.venv/bin/python -m pip install --quiet 'pip>=25.1'
	.venv/bin/python -m pip install --quiet --group build
	touch $@

.venv/.ready: .venv/.build
	.venv/bin/python -m pip install --quiet --group dev
	touch $@

build/build.ninja: | .venv/.build
	cmake -S . -B build $(configuration)

build: build/build.ninja .venv/.ready
	$(compile) $(if $(TARGET),--target $(TARGET))

demo: build/build.ninja .venv/.build
	$(compile) --target robospool_cli
	build/bin/robospool sample --like droid --episodes 4 -o demo/droid-rlds --overwrite
	build/bin/robospool convert demo/droid-rlds -o demo/droid-lerobot --to lerobot --overwrite
	build/bin/robospool inspect demo/droid-lerobot
	build/bin/robospool diff demo/droid-rlds demo/droid-lerobot

# The formats' own libraries write the datasets that many tests read.
reference: .venv/.ready
	tools/judges.sh lerobot lerobot_v21 tfds datasets
	.venv/bin/python tests/reference/make.py

test: build reference
	$(install_test_programs)
	build/bin/robospool_tests --gtest_brief=1
	.venv/bin/python -m pytest -q --ignore tests/interop --ignore tests/wheel

interop: build
	$(install_test_programs)
	tools/judges.sh
	$(compile) --target robospool_python_for_judges
	.venv/bin/python -m pytest -q tests/interop

# SANITIZER=address also finds undefined behaviour. The other is thread. They cannot see into Arrow's own allocator.
SANITIZER ?= address
checks_address = -fsanitize=address,undefined
checks_thread = -fsanitize=thread
checks_fuzz = -fsanitize=address,undefined,fuzzer-no-link -O1
sanitize fuzz: export ARROW_DEFAULT_MEMORY_POOL = system
sanitize fuzz: export LSAN_OPTIONS = suppressions=$(CURDIR)/tests/support/leak-sanitizer.supp
sanitize fuzz: export UBSAN_OPTIONS = print_stacktrace=1
sanitize: export TSAN_OPTIONS = suppressions=$(CURDIR)/tests/support/thread-sanitizer.supp

build-%/build.ninja: | .venv/.ready
	tools/system-packages.sh clang-19 libclang-rt-19-dev llvm-19
	CC=clang-19 CXX=clang++-19 cmake -S . -B build-$* $(configuration) -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_CXX_FLAGS="$(checks_$*) -fno-sanitize-recover=all -gline-tables-only -Wno-deprecated-declarations"

# TESTS is a GoogleTest filter.
sanitize: build-$(SANITIZER)/build.ninja reference
	cmake --build $(<D) -j $(JOBS) --target robospool_tests
	$(<D)/bin/robospool_tests --gtest_brief=1 --gtest_filter='$(or $(TESTS),*)'

fuzz: build-fuzz/build.ninja
	cmake --build $(<D) -j $(JOBS) --target robospool_fuzzer
	tools/fuzz.sh $(FUZZ)

lint: build/build.ninja .venv/.ready
	$(compile) --target robospool_keywords
	tools/judges.sh clang
	tools/lint.sh

format: .venv/.ready
	tools/judges.sh clang
	git ls-files -co --exclude-standard '*.cpp' '*.c' '*.h' | xargs $(ROBOSPOOL_JUDGES)/clang/bin/clang-format -i
	.venv/bin/ruff check --quiet --fix-only .
	.venv/bin/ruff format --quiet .

bench: build
	$(install_test_programs)
	tools/judges.sh
	tools/judges.sh doctor forge lancedb rosbags
	$(compile) --target robospool_python_for_judges robospool_floor
	.venv/bin/python bench/run.py $(BENCH)

wheel:
	tools/wheel/build.sh

test-wheel: reference
	tools/judges.sh stores tensorflow_215
	tools/wheel/test.sh

clean:
	rm -rf build build-* demo dist .conda .venv
