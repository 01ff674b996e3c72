"""An edit recompiles all the code that it could change, and no other."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bayesnp.numerics

JIT = "from bayesnp.numerics.jit import njit\n"
FILES = {
    "shared/step.py": JIT + "@njit\ndef step(): return 1\n",
    "one/callee.py": JIT + "@njit\ndef callee(): return 10\n",
    "one/loop.py": JIT
    + "from bayesnp.one.callee import callee\n"
    + "from bayesnp.shared.step import step\n"
    + "@njit\ndef loop(): return callee() + step()\n",
    "other/loop.py": JIT + "@njit\ndef loop(): return 100\n",
}
SCRIPT = """
from bayesnp.one.loop import loop as one
from bayesnp.other.loop import loop as other
for loop in one, other:
    print(loop(), "cached" if loop.stats.cache_hits else "compiled")
"""


@pytest.fixture
def package(tmp_path):
    """Two toy families and a shared part, on a copy of the real `numerics`."""
    root, real = tmp_path / "bayesnp", Path(bayesnp.numerics.__file__).parent
    shutil.copytree(real, root / "numerics", ignore=shutil.ignore_patterns("__py*"))
    for name, text in {"__init__.py": "", **FILES}.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    return root


def test_only_what_an_edit_could_change_is_compiled_again(package):
    def run(boundscheck="0"):
        options = {
            "NUMBA_BOUNDSCHECK": boundscheck,
            "NUMBA_CACHE_DIR": str(package.parent / "cache"),
        }
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(
            command, cwd=package.parent, env=os.environ | options, text=True
        ).splitlines()

    assert run() == ["11 compiled", "100 compiled"]
    (package / "one/callee.py").write_text(FILES["one/callee.py"].replace("10", "20"))
    assert run() == ["21 compiled", "100 cached"]
    (package / "shared/step.py").write_text(FILES["shared/step.py"].replace("1", "2"))
    assert run() == ["22 compiled", "100 cached"]
    assert run(boundscheck="1") == ["22 compiled", "100 compiled"]
