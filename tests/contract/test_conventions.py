"""One concept has one name, place and default, whatever the family."""

import inspect
from pathlib import Path

import pytest

from tests.contract.cases import CLASSES, ESTIMATORS, INPUTS, PACKAGES, VARIANTS

DEFAULTS = {"random_state": 0, "n_jobs": None, "progress": False, "checkpoint": None}
SAMPLER_OPTIONS = ["n_warmup", "n_draws", "n_chains", *DEFAULTS]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_shared_options_agree(estimator):
    options = inspect.signature(estimator).parameters
    for name in options.keys() & DEFAULTS:
        assert options[name].default == DEFAULTS[name]
        assert options[name].kind is inspect.Parameter.KEYWORD_ONLY
    if hasattr(estimator, "sample_more"):
        assert [name for name in options if name in SAMPLER_OPTIONS] == SAMPLER_OPTIONS


def test_the_suite_names_only_public_estimators():
    assert {*VARIANTS, *INPUTS} <= {each.__name__ for each in ESTIMATORS}


def test_a_positional_discount_comes_first():
    places = {
        each.__name__: place
        for each in CLASSES
        if not issubclass(each, Exception)
        for place, option in enumerate(inspect.signature(each).parameters.values())
        if option.name == "discount" and option.kind is not option.KEYWORD_ONLY
    }
    assert set(places.values()) == {0}, places


def test_the_reference_covers_each_package_with_public_names():
    pages = Path(__file__).parents[2].glob("book/api/*.md")
    lines = [line for page in pages for line in page.read_text("utf-8").splitlines()]
    covered = {line.split()[-1] for line in lines if line.startswith(".. automodule")}
    assert covered == {package.__name__ for package in PACKAGES if package.__all__}
