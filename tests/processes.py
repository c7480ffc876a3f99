"""Running code in a new interpreter."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]


def start_python(code, cwd=ROOT, **variables):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.Popen(command, cwd=cwd, env=os.environ | variables, stdout=subprocess.PIPE, text=True)


def output_of(process):
    try:
        output = process.communicate(timeout=600)[0]
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output.strip()


def run_python(code, cwd=ROOT, **variables):
    return output_of(start_python(code, cwd, **variables))
