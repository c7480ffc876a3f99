# Each target makes its own virtual environment, named for the extra that it installs.
PYTHON ?= python3

.PHONY: demo test bench clean
.PRECIOUS: .venv-%/installed

demo: .venv-all/installed
	.venv-all/bin/fastclust demo

test: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/pytest -q -n auto --maxprocesses 4 --dist worksteal

# ONLY picks cases, as in: make bench ONLY="assign and noise". Their rows in bench/results/jobs.csv are replaced.
# Old OpenBLAS builds inside peers take new AMD CPUs for very old ones, unless told otherwise.
bench: .venv-bench/installed
	env -u OPENBLAS_L2_SIZE -u OPENBLAS_CORETYPE \
		$$(grep -qs avx512f /proc/cpuinfo && echo OPENBLAS_CORETYPE=SkylakeX) \
		.venv-bench/bin/pytest bench -k "$(ONLY)"

.venv-%/installed: pyproject.toml setup.py $(wildcard csrc/*.* csrc/*/*.h)
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable ".[$*]"
	@$(@D)/bin/python -c "import fastclust; print('backends:', *fastclust.available_backends())"
	touch $@

clean:
	rm -rf .venv-* build dist *.egg-info
