"""Every example in a docstring gives what it shows."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import bayesnp

ROOT = Path(bayesnp.__file__).parent
PLACES = [
    path.relative_to(ROOT).with_suffix("").parts
    for path in sorted(ROOT.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize(
    "name",
    [pytest.param(".".join(at), marks=pytest.mark.xdist_group(at[0])) for at in PLACES],
)
def test_the_examples(name):
    failed, attempted = doctest.testmod(import_module(f"bayesnp.{name}"))
    assert attempted and not failed
