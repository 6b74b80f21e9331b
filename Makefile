PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test lint bench stack protos reference images constraints

demo: .venv/.installed
	$(BIN)/seewhy demo --out out/demo

test: .venv/.installed .tools/.installed protos/vendor
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.installed protos/vendor
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	rm -rf .tools/generated && mkdir -p .tools/generated
	$(call generate,.tools/generated)
	diff -r -x __init__.py -x __pycache__ .tools/generated/seewhy/v1 services/seewhy/v1
	$(BIN)/python -m deploy.reference | diff - docs/reference.md

BENCHMARKS ?= detection serving jobs face face_quality gaze gaze_quality faithfulness faithfulness_quality \
	stats study load interfaces cuda
bench: $(BENCHMARKS:%=bench-%)

bench-%: .venv/.installed .tools/.installed
	$(BIN)/python -m benchmarks.$* $(BENCH_FLAGS)

bench-gaze: .venv/.bench-installed

stack: .venv/.installed .tools/.installed
	$(BIN)/python -m deploy.local

protos: protos/vendor
	$(call generate,services)
	$(MAKE) reference

reference: protos/vendor
	$(BIN)/python -m deploy.reference > .venv/reference.md && mv .venv/reference.md docs/reference.md

# Runs the images' install steps without Docker, and Compose's processes from them: 8 GB of disk.
images: .venv/.installed .tools/.installed protos/vendor
	$(BIN)/pytest -m heavy tests/deploy

constraints:
	$(BIN)/uv pip compile pyproject.toml --extra dev --group bench --group slim --group installer \
		--universal --python-version $$(cat .python-version) --upgrade \
		--no-header --no-annotate --quiet -o constraints.txt

generate = $(BIN)/python -m grpc_tools.protoc -Iprotos -Iprotos/vendor --python_out=$1 \
	--grpc_python_out=$1 --mypy_out=quiet:$1 --mypy_grpc_out=quiet:$1 protos/seewhy/v1/*.proto

# Google's protos, copied from the installed package, which names one of them differently.
protos/vendor: | .venv/.installed
	mkdir -p $@/google/api $@/google/rpc $@/google/longrunning
	from=$$(echo .venv/lib/*/site-packages/google) && \
	cp $$from/api/*.proto $@/google/api && cp $$from/rpc/*.proto $@/google/rpc && \
	cp $$from/longrunning/operations_proto.proto $@/google/longrunning/operations.proto

.venv/.installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

.venv/.bench-installed: .venv/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt --group bench
	touch $@

.tools/.installed: deploy/install-servers.sh docs/examples/package.json | .venv/.installed
	bash deploy/install-servers.sh
	touch $@
