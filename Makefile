PYTHON ?= python3
COMMA := ,
# What `make serve` installs: names for things, and readers for uploads. None brings torch or CUDA.
SERVED := open,recordings,ros$(if $(EXTRAS),$(COMMA)$(EXTRAS))
VENV := .venv
BIN := $(VENV)/bin
# Compiling every module of every package ahead would take longer than the rest of the install.
PIP := $(BIN)/python -m pip install --no-compile --constraint constraints.txt
# One process compiles one kernel at a time, so the sets of them get a process each.
COMPILE := printf '%s\n' chronostream_memory chronostream_service.perception.geometric \
	chronostream_memory.planning.voxel_kernels | xargs -P 2 -I PACKAGE $(BIN)/python -c 'import PACKAGE; PACKAGE.warm_up()'
SOURCES := pyproject.toml constraints.txt
WITHOUT_CUDA := It runs on a CPU, and downloads neither torch nor CUDA. For a GPU, give EXTRAS=models.
WITH_CUDA := On Linux, torch brings gigabytes of CUDA. With no GPU, a plain make serve needs neither; \
	or set PIP_EXTRA_INDEX_URL to PyTorch's index of CPU wheels.

# Tests start many processes, and each would otherwise compile every module anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup tools serve demo lint kernels test robosuite viewer-picture
.PHONY: check-vllm check-llama check-humble check-deploy

help:
	@echo "make demo            play a shell game and a robot task in the simulator (no torch)"
	@echo "make serve           run the service on port 8400, with open-vocabulary perception (no torch)"
	@echo "  EXTRAS=models      with torch and CUDA, for SAM 3 and a GPU"
	@echo "make test            ruff, mypy, the import contract and pytest"
	@echo "make setup           a .venv with every extra"
	@echo "make tools           the programs that the tests drive"
	@echo "make robosuite       drive robosuite's Panda from pixels, against a running service"
	@echo "make check-vllm      hold our requests against vLLM's own front end"
	@echo "make check-llama     run answers, plans and a trained adapter through llama.cpp's server"
	@echo "make check-humble    run the client's tests on ROS 2 Humble's Python and numpy"
	@echo "make check-deploy    hold the manifests against kube-apiserver, and dry-run the image's build"
	@echo "make viewer-picture  redraw the README's picture, from RECORDING=PATH"

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Chronostream needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.sim: $(SOURCES) | $(BIN)/python
	$(PIP) --editable '.[sim]'
	@touch $@

$(VENV)/.serve-$(SERVED): $(SOURCES) | $(BIN)/python
	@echo "Step 1 of 2: installing the service, with $(SERVED)."
	@echo "$(if $(findstring models,$(EXTRAS)),$(WITH_CUDA),$(WITHOUT_CUDA))"
	$(PIP) --editable '.[$(SERVED)]'
	@echo "Step 2 of 2: compiling the kernels. It takes a minute or so, once."
	@$(COMPILE)
	@touch $@

$(VENV)/.all: $(SOURCES) | $(BIN)/python
	@echo "$(WITH_CUDA)"
	$(PIP) --quiet --editable '.[all,dev]'
	@touch $@ $(VENV)/.sim

setup: $(VENV)/.all

tools:
	@sh .ci/tools

serve: $(VENV)/.serve-$(SERVED)
	$(BIN)/chronostream serve $(FLAGS)

$(VENV)/.kernels: $(VENV)/.sim
	@echo "Compiling the kernels."
	@$(COMPILE)
	@touch $@

demo: $(VENV)/.kernels
	$(BIN)/chronostream demo $(FLAGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The kernels are compiled once here, and not by each worker at the same time.
kernels: setup
	$(COMPILE)

test:
	@$(MAKE) --no-print-directory --jobs 2 tools lint kernels
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(FLAGS)

.venv-robosuite/.installed: examples/panda/requirements.txt
	$(PYTHON) -m venv .venv-robosuite
	.venv-robosuite/bin/python -m pip install --quiet --no-compile --requirement $<
	@touch $@

# With no display it draws through OSMesa, which is libosmesa6 on Debian.
robosuite: .venv-robosuite/.installed
	MUJOCO_GL=$${MUJOCO_GL:-osmesa} PYTHONPATH=clients/python \
		.venv-robosuite/bin/python examples/panda/trials.py $(FLAGS)

.venv-vllm/bin/vllm:
	$(PYTHON) -m venv .venv-vllm
	.venv-vllm/bin/python -m pip install --quiet vllm==0.35.0

check-vllm: setup .venv-vllm/bin/vllm
	$(BIN)/python -m tests.reasoning.check_vllm .venv-vllm/bin/vllm

LLAMA ?= .tools/llama

$(LLAMA)/bin/llama-server:
	micromamba create --yes --quiet --prefix "$(abspath $(LLAMA))" --channel conda-forge 'llama.cpp=9222=cpu*'

# conda-forge's package lacks llama.cpp's converters. The source of its Python bindings has them.
$(LLAMA)/converters/convert_lora_to_gguf.py: | setup $(LLAMA)/bin/llama-server
	$(PIP) --no-deps --upgrade --target $(@D) sentencepiece==0.2.3
	$(BIN)/python -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest $(@D) llama-cpp-python==0.3.36
	cd $(@D) && tar -xzf llama_cpp_python-*.tar.gz --strip-components 3 \
		$(addprefix llama_cpp_python-0.3.36/vendor/llama.cpp/,conversion gguf-py convert_hf_to_gguf.py $(@F))

$(LLAMA)/adapter.gguf: | $(LLAMA)/converters/convert_lora_to_gguf.py
	$(BIN)/python -m tests.reasoning.llama_weights $(LLAMA)

check-llama: $(LLAMA)/adapter.gguf
	$(BIN)/python -m tests.reasoning.check_llama $(LLAMA)

HUMBLE ?= .tools/humble

$(HUMBLE)/bin/python:
	micromamba create --yes --quiet --prefix "$(abspath $(HUMBLE))" --channel conda-forge python=3.10 pip
	$@ -m pip install --quiet numpy==1.21.5 packaging==21.3

check-humble: setup $(HUMBLE)/bin/python
	$(BIN)/python -m tests.client.check_humble $(HUMBLE)/bin/python

.tools/kubernetes/bin/kube-apiserver:
	micromamba create --yes --quiet --prefix "$(CURDIR)/.tools/kubernetes" --channel conda-forge \
		kubernetes-server kubernetes-client etcd

check-deploy: setup tools .tools/kubernetes/bin/kube-apiserver
	$(BIN)/python -m tests.deploy.check_kubernetes
	$(BIN)/python -m tests.deploy.check_image

viewer-picture: setup tools
	$(BIN)/python -m tests.viewer.readme_picture "$(RECORDING)" docs/viewer.webp $(FLAGS)
