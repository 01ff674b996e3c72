"""The examples on the page about sampling run as they are printed."""

import re

import pytest


def test_the_examples_run(pytestconfig, tmp_path, monkeypatch):
    page = (pytestconfig.rootpath / "book" / "sampling.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    # The one that names a scheduler needs the reader's cluster.
    script = "\n".join(block for block in blocks if "tcp://" not in block)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    exec(script, names)
    assert names["trace"].sizes["draw"] == names["model"].n_draws_ >= 250 + 500

    script = script[script.index("from dataclasses") :]
    with pytest.raises(AssertionError):
        exec(script.replace("-((centre / prior) ** 2) / 2 ", ""), names)
