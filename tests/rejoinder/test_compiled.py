import subprocess
import sys

import pytest

IMPORT = "from rejoinder.compiled import compiled, part\n"


@pytest.mark.slow
def test_kept_code_is_compiled_again_when_a_part_in_another_file_changes(tmp_path):
    whole = "from piece import piece\n@compiled\ndef whole(): return piece()\nprint(whole())"
    (tmp_path / "whole.py").write_text(IMPORT + whole)
    for value in ("1", "22"):
        (tmp_path / "piece.py").write_text(f"{IMPORT}@part\ndef piece(): return {value}")
        printed = subprocess.check_output([sys.executable, tmp_path / "whole.py"], text=True)
        assert printed.strip() == value
