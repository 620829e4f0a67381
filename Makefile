PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
PIP := "$(BIN)/pip" install --quiet --no-compile
ROS_ENV := PATH="$(BIN):$$PATH" AMENT_PREFIX_PATH="$(VENV)" CMAKE_PREFIX_PATH="$(VENV)"
# Files are linked into the venv one by one, so the build follows the folders that list them.
LISTINGS := config launch msg srv firmware $(shell find weed_perception -type d -not -name __pycache__)
MAMBA := $(shell command -v micromamba || command -v mamba || command -v conda || true)
GAZEBO := python=3.11 gz-sim9 gz-transport14-python gz-msgs11-python 'sqlite>=3.45'

# Packages are installed uncompiled, to save time. Without a cache, every start would compile them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup gazebo llama demo sim test test-installs lint bench
.PHONY: test-core test-learning test-advice test-training

setup: .venv/built

.venv/installed: pyproject.toml setup.py resource/ros-wheels.txt
	$(PYTHON) -m venv .venv
	$(PIP) -r resource/ros-wheels.txt -e . 'cmake<4' ninja
	"$(BIN)/python" resource/relocate_wheels.py
	touch $@

.venv/built: .venv/installed CMakeLists.txt package.xml $(wildcard msg/*.msg srv/*.srv) $(LISTINGS)
	$(ROS_ENV) cmake -S . -B .venv/build -G Ninja -Wno-dev --log-level=ERROR \
	  -DCMAKE_INSTALL_PREFIX="$(VENV)" -DPython3_EXECUTABLE="$(BIN)/python3" \
	  -DAMENT_CMAKE_SYMLINK_INSTALL=ON -DBUILD_TESTING=OFF > .venv/build.log
	$(ROS_ENV) cmake --build .venv/build --target install >> .venv/build.log \
	  || { tail -n 40 .venv/build.log; exit 1; }
	@# Finding this, a later pip install would delete the generated messages.
	rm -rf .venv/lib/*/site-packages/weed_perception-*.egg-info
	cd .venv && bin/python -c 'import weed_perception.nodes.graph, weed_perception.nodes.base, weed_perception.cli.main, weed_perception.replay.run'
	touch $@

.venv/tools: .venv/installed | .venv/built
	$(PIP) -e '.[train,cluster,test]'
	touch $@

# The opponent is AGPL, so it stays out of the venv, and runs only in processes of its own.
.venv-peer/yolo26n-seg.onnx: | .venv/tools
	$(PIP) --upgrade --target .venv-peer --no-deps ultralytics onnxslim colorama openvino nncf
	$(PIP) --upgrade --target .venv-peer requests polars pydot
	cd .venv-peer && YOLO_OFFLINE=true YOLO_AUTOINSTALL=false YOLO_CONFIG_DIR="$$PWD" "$(BIN)/python" -c \
	  "from ultralytics import YOLO; YOLO('yolo26n-seg.yaml').export(format='onnx', imgsz=(480, 640)); \
	   YOLO('yolo26n.yaml').export(format='onnx', imgsz=512)"

# `simulate --gazebo` looks in .venv/gazebo, and then on the PATH.
gazebo: $(if $(WEED_PERCEPTION_GAZEBO),,$(if $(MAMBA),.venv/gazebo/installed))
	@test -n "$(WEED_PERCEPTION_GAZEBO)" || test -e .venv/gazebo/installed || command -v gz >/dev/null \
	  || { echo "Gazebo comes from conda-forge, which needs micromamba, mamba or conda on the PATH:"; \
	       echo "  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"; \
	       echo "Or install Gazebo Harmonic or Ionic with its Python bindings; see docs/gazebo.md."; \
	       exit 1; } >&2

.venv/gazebo/installed: | .venv/installed
	rm -rf .venv/gazebo
	"$(MAMBA)" create --quiet --yes --prefix "$(VENV)/gazebo" --override-channels -c conda-forge $(GAZEBO)
	touch $@

# A real language model's server, for the test of the advice.
llama: .venv/llama/bin/llama-server

.venv/llama/bin/llama-server: | .venv/installed
	"$(MAMBA)" create --quiet --yes --prefix "$(VENV)/llama" --override-channels -c conda-forge 'llama.cpp=*=cpu*'

sim: gazebo setup
	"$(BIN)/weed-perception" simulate --gazebo --crop peanut --out out/sim --force

demo: setup
	"$(BIN)/weed-perception" simulate --crop peanut --out out/demo --force

# The slow tests take the second core, and yield it to the tests of live nodes, which keep time.
SLOW := test/learning test/advice
TRAINING := test/learning/test_training.py
YIELDING := OMP_NUM_THREADS=1 nice -n 15 "$(BIN)/pytest" -q
test: setup .venv/tools
	$(MAKE) --jobs=2 --keep-going test-core test-learning test-advice test-training

test-core:
	"$(BIN)/pytest" -q $(addprefix --ignore=,$(SLOW))
test-learning:
	$(YIELDING) test/learning --ignore=$(TRAINING)
test-advice:
	$(YIELDING) test/advice
test-training:
	$(YIELDING) $(TRAINING)

test-installs: setup
	.ci/installs pip colcon

lint: setup .venv/tools
	"$(BIN)/ruff" check . resource/node
	"$(BIN)/ruff" format --check . resource/node
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

bench: setup .venv/tools .venv-peer/yolo26n-seg.onnx
	PYTHONPATH=test "$(BIN)/python" benchmarks/run.py $(ONLY)
