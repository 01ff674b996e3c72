"""The ``bayesnp`` command.

Each subcommand imports what it needs when it runs, so that ``--help`` is quick.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = _parser().parse_args(argv)
    try:
        return arguments.command(arguments)
    except (ModuleNotFoundError, OSError, ValueError) as error:
        return _fail(error)
    except KeyboardInterrupt:
        print(
            "\nInterrupted. Finished work is kept: run the same command to resume.",
            file=sys.stderr,
        )
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bayesnp", description="Recompute the book's tables, and manage its data."
    )
    commands = parser.add_subparsers(title="commands", required=True)

    reproduce = commands.add_parser(
        "reproduce",
        help="recompute a table and compare it with the talk's",
        description="Run an experiment, write NAME.csv and NAME.json, and compare the "
        "results with the talk's. If it is interrupted, the same command resumes it.",
    )
    reproduce.set_defaults(command=_reproduce)
    reproduce.add_argument(
        "name", metavar="NAME", help="an experiment, such as gpc, or all"
    )
    reproduce.add_argument(
        "--out",
        metavar="DIR",
        type=_path,
        default="results",
        help="the folder to write to (default: results)",
    )
    reproduce.add_argument(
        "--only",
        metavar="TEXT",
        default="",
        help="run just the tasks whose dataset/method/repeat contains TEXT, such as "
        "synth, /GPC or crabs/SVM/0, and replace just their values",
    )
    where = reproduce.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs",
        metavar="N",
        type=_jobs,
        default=-1,
        help="how many tasks to run at once (default: -1, one on each core)",
    )
    where.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="send the tasks to a Dask cluster, such as tcp://127.0.0.1:8786, whose "
        "workers have this version of bayesnp (needs the dask extra)",
    )

    data = commands.add_parser(
        "data",
        help="list, download or verify the data sets",
        description="Data files are kept in the folder that the environment variable "
        "BAYESNP_DATA names, or else in your cache.",
    )
    actions = data.add_subparsers(title="actions", required=True)
    for action, command, summary in [
        ("list", _list, "show which data sets are at hand"),
        ("download", _download, "download the files that are missing"),
        ("verify", _verify, "check each file's SHA-256, without the network"),
    ]:
        subparser = actions.add_parser(action, help=summary, description=summary)
        subparser.set_defaults(command=command)
        subparser.add_argument(
            "names", metavar="NAME", nargs="*", default=[], help="(default: every set)"
        )
    return parser


def _path(text: str) -> Path:
    try:
        return Path(text).expanduser()  # A shell leaves the ~ of --out=~/results.
    except RuntimeError:
        raise argparse.ArgumentTypeError(f"{text!r} names no home folder") from None


def _jobs(text: str) -> int:
    if text != "-1" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer or -1")
    return int(text)


def _reproduce(arguments: argparse.Namespace) -> int:
    from bayesnp.experiments import NAMES
    from bayesnp.experiments.definition import get_experiment
    from bayesnp.experiments.runner import TaskError, reproduce

    only, out = arguments.only, arguments.out
    names = NAMES if arguments.name == "all" else [arguments.name]
    experiments = [get_experiment(name) for name in names]
    chosen = [experiment for experiment in experiments if experiment.select(only)]
    if not chosen:
        choices = "\n".join(experiment.describe() for experiment in experiments)
        return _fail(f"No task's dataset/method/repeat contains {only!r}.\n{choices}")

    for experiment in chosen[1:]:  # Not hours later, when its turn comes.
        experiment.fetch(only)

    where = {"jobs": arguments.jobs, "scheduler": arguments.scheduler}
    status = 0
    for experiment in chosen:
        try:
            reproduce(experiment, out, only=only, progress=True, **where)
        except TaskError as error:
            status = _fail(error)
        else:
            _print_comparison(experiment.name, out, is_whole=not only)
    return status


def _print_comparison(name: str, results_dir: Path, *, is_whole: bool) -> None:
    from bayesnp.experiments import compare, load_results, report_claims

    results = load_results(name, results_dir)
    table = compare(name, results)
    # The scores along a chain, or by blocks of rows, would bury the rest.
    table = table[table["talk"].notna() | ~table["metric"].str.contains("@")]
    cells = table.drop(columns="note")
    if table["talk"].isna().all():
        cells = cells.drop(columns=["talk", "tolerance", "verdict"])
    print(f"\n{results_dir / name}.csv\n")
    print(cells.to_string(index=False, na_rep="", float_format="{:.4g}".format))
    for dataset, note in table.groupby("dataset", sort=False)["note"].first().items():
        if note:
            print(f"{dataset}: {note}")
    counts = table.dropna(subset="talk")["verdict"].value_counts()
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
    if is_whole:
        print(report_claims(name, results))


def _list(arguments: argparse.Namespace) -> int:
    from bayesnp.datasets.files import data_folder, is_available

    chosen = _chosen_files(arguments.names)
    print(f"Data folder: {data_folder()}")
    for name, files in chosen.items():
        state = "downloaded" if is_available(name) else "missing"
        print(f"{name:16}{state if files else 'packaged'}")
    return 0


def _download(arguments: argparse.Namespace) -> int:
    from bayesnp.datasets.files import download

    chosen = _chosen_files(arguments.names)
    download(*chosen, progress=sys.stderr.isatty())
    for name, files in chosen.items():
        print(f"{name:16}{'ok' if files else 'packaged'}")
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    from bayesnp.datasets.files import CorruptDataError, is_available, verify

    status = 0
    for name, files in _chosen_files(arguments.names).items():
        state = "ok" if files else "packaged"
        if not is_available(name):
            state, status = f"missing: run `bayesnp data download {name}`", 1
        for file in files:
            try:
                verify(file)
            except FileNotFoundError:
                continue
            except CorruptDataError as error:
                state, status = "corrupt", _fail(error)
        print(f"{name:16}{state}")
    return status


def _chosen_files(names: Sequence[str]) -> dict[str, list[str]]:
    from bayesnp.datasets.files import CATALOGUE, files_of

    return {name: files_of(name) for name in names or CATALOGUE}


def _fail(message: object) -> int:
    print(f"bayesnp: {message}", file=sys.stderr)
    return 1
