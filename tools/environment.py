"""Make sure of a virtual environment whose Python the pinned versions support.

This runs before anything is installed, and on a Python that may be too old, so it
keeps to the standard library and the syntax of 3.6.
"""

import argparse
import subprocess
import sys
import venv
from pathlib import Path

# The versions for which constraints.txt has wheels.
SUPPORTED = ("3.11", "3.12", "3.13", "3.14")
# What venv, pip and the Makefile put at the top of an environment.
CONTENTS = {"bin", "etc", "include", "lib", "lib64", "man", "share", "pyvenv.cfg"}
DOT_FILES = (".installed-", ".gitignore", ".DS_Store")
IDENTIFY = (
    "import os, sys; "
    "print('%d.%d' % sys.version_info[:2], os.path.realpath(sys.base_prefix))"
)


def identify(python: Path) -> "tuple[str, str]":
    """Return a Python's version and where it is installed: blank if it does not run."""
    try:
        answer = subprocess.check_output([str(python), "-I", "-c", IDENTIFY])
    except (OSError, subprocess.CalledProcessError):
        return "", ""
    version, _, prefix = answer.decode(errors="replace").strip().partition(" ")
    return version, prefix


def is_replaceable(folder: Path) -> bool:
    """Tell whether a folder is absent, empty, or an environment and nothing else."""
    names = {path.name for path in folder.glob("*")}
    foreign = [name for name in names - CONTENTS if not name.startswith(DOT_FILES)]
    return not names or ("pyvenv.cfg" in names and not foreign)


def prepare(folder: Path, *, chosen: bool) -> None:
    """Keep the environment if it will do, and otherwise create it with this Python.

    If the user has `chosen` this Python, no other will do.
    """
    ours, theirs = identify(Path(sys.executable)), identify(folder / "bin" / "python")
    is_whole = (folder / "pyvenv.cfg").exists() and (folder / "bin" / "pip").exists()
    if is_whole and theirs[0] in SUPPORTED and (theirs == ours or not chosen):
        return
    if ours[0] not in SUPPORTED:
        sys.exit(
            f"The book needs Python {SUPPORTED[0]} to {SUPPORTED[-1]}, but "
            f"{sys.executable} is {ours[0]}. Choose another, as in "
            f"`make PYTHON=python{SUPPORTED[-1]}`."
        )
    if not is_replaceable(folder):
        sys.exit(
            f"{folder} is not just a virtual environment, so it is left as it is. Move "
            "it, name another with VENV=FOLDER, or use the active one with VENV=."
        )
    print(f"Creating {folder} with Python {ours[0]}", flush=True)
    venv.create(folder.resolve(), clear=True, symlinks=True, with_pip=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--chosen", action="store_true", help="accept no other Python")
    arguments = parser.parse_args()
    prepare(arguments.folder, chosen=arguments.chosen)


if __name__ == "__main__":
    main()
