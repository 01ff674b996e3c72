"""Print the library's requirements, each fixed at the lowest version that it allows."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    text = (Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8")
    for requirement in tomllib.loads(text)["project"]["dependencies"]:
        # A constraint may not name an extra.
        print(re.sub(r"(\[.*\])?>=", "==", requirement))
