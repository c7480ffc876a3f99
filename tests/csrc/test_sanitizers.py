import shutil
import subprocess
from pathlib import Path

import pytest

import fastclust as fc

VARIANTS = {
    "this CPU": [],
    "portable": ["-DFASTCLUST_PORTABLE"],
    "the shapes of AVX-512": ["-DFASTCLUST_PORTABLE", "-DFASTCLUST_PORTABLE_BYTES=64", "-Wno-psabi"],
}


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@pytest.mark.parametrize("variant", VARIANTS)
def test_under_address_and_undefined_behaviour_sanitizers(variant, tmp_path):
    flags = [
        "-O1",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all",
        *VARIANTS[variant],
    ]
    source, program = Path(__file__).with_name("harness.c"), tmp_path / "harness"
    subprocess.run(["cc", *flags, f"-I{fc.get_include()}", source, "-o", program, "-lm"], check=True)
    assert subprocess.run([program], stdout=subprocess.PIPE, text=True).stdout == "passed\n"
