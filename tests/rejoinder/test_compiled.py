import os
import subprocess
import sys

import pytest
from numba.core.codegen import get_host_cpu_features

IMPORT = "from rejoinder.compiled import compiled, part\n"


@pytest.mark.slow
def test_kept_code_is_compiled_again_when_a_part_in_another_file_changes(tmp_path):
    whole = "from piece import piece\n@compiled\ndef whole(): return piece()\nprint(whole())"
    (tmp_path / "whole.py").write_text(IMPORT + whole)
    for value in ("1", "22"):
        (tmp_path / "piece.py").write_text(f"{IMPORT}@part\ndef piece(): return {value}")
        printed = subprocess.check_output([sys.executable, tmp_path / "whole.py"], text=True)
        assert printed.strip() == value


PRODUCTS = """
import numba, numpy as np
from rejoinder.compiled.tile import panels
from rejoinder.compiled.vectors import apply

times, random = numba.njit(apply), np.random.default_rng(0)
weights = random.integers(0, 128, (70, 40), np.int8)
inputs = random.integers(-127, 128, (8, 40), np.int8)
weights[0], inputs[0], inputs[1] = 127, 127, -127  # Sums of 16 bits would overflow here first.
bias = random.integers(-9, 9, 70, np.int32)
wanted = inputs.astype(int) @ weights.T + bias
for packed in (lambda one: one.view(np.int32)), np.float32:
    layer = panels(packed(weights), bias.astype(packed(inputs).dtype))
    print(np.array_equal(times(layer, packed(inputs), 8)[:, :70], wanted))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "features",
    ["", "+avx2", "+avx2,+avxvnni", "+avx2,+avx512f", "+avx2,+avx512f,+avx512vnni", "+dotprod"],
)
def test_products_are_exact_with_each_processors_instructions(features):
    if not set(features.split(",")) <= {"", *get_host_cpu_features().split(",")}:
        pytest.skip("this processor lacks them")
    variables = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    printed = subprocess.check_output([sys.executable, "-c", PRODUCTS], env=variables, text=True)
    assert printed.split() == ["True", "True"]
