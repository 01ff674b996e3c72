"""Rules for the tests and the notebooks alike: no network, and no silent skips."""

import os
import runpy

import pytest

from bayesnp.datasets import is_available

# Pictures are not compared, and neither are progress bars.
UNCOMPARED_OUTPUTS = (
    "application/papermill.record/image/png",
    "application/vnd.plotly.v1+json",
    "stderr",
)


def pytest_addoption(parser):
    parser.addoption(
        "--verify",
        action="store_true",
        help="run only the statistical tests, at length",
    )


@pytest.fixture(scope="session")
def sample_factor(request):
    """What a test multiplies its sample size by: 1, or 20 under `make verify`."""
    return 20 if request.config.getoption("verify") else 1


def pytest_configure(config):
    guard = str(config.rootpath / "tools" / "no_network.py")
    runpy.run_path(guard, run_name="__main__")
    os.environ["PYTHONSTARTUP"] = guard  # a notebook's kernel runs this as it starts


def pytest_collectstart(collector):
    if collector.path.suffix == ".ipynb":
        collector.skip_compare += UNCOMPARED_OUTPUTS


def needed_data(item):
    """The data sets named by a test's marks, or by a cell's notebook."""
    if item.path.suffix == ".ipynb":
        return item.parent.nb.metadata.get("bayesnp", {}).get("data", [])
    return [name for mark in item.iter_markers("data") for name in mark.args]


def family(item):
    """The package that a test is about, or the notebook that a cell is in."""
    parts = item.path.relative_to(item.config.rootpath).parts
    return parts[1 if parts[0] == "tests" else -1]


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in this same hook.
def pytest_collection_modifyitems(config, items):
    if config.getoption("verify"):
        items[:] = [
            item
            for item in items
            if "sample_factor" in item.fixturenames
            or item.get_closest_marker("at_length")
        ]
    else:
        items[:] = [item for item in items if not item.get_closest_marker("at_length")]
    for item in items:
        # One process takes a whole family, so that no two compile the same loops.
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(family(item)))
        try:
            missing = [name for name in needed_data(item) if not is_available(name)]
        except ValueError as unknown_name:
            raise pytest.UsageError(f"{item.nodeid}: {unknown_name}") from None
        if missing:
            reason = f"needs {', '.join(missing)}: run `bayesnp data download`"
            item.add_marker(pytest.mark.skip(reason=reason))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") == "true" and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nFAILED: with CI=true, nothing may be skipped", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
