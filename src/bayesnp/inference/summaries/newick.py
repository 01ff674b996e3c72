"""A tree as text, in the format that phylogenetic programs read."""

import re
from collections.abc import Iterable, Sequence


def read_labels(labels: Iterable[object] | None, n_leaves: int) -> list[str]:
    """Return a name for each leaf, as text. The default numbers them from 0."""
    names = [str(label) for label in (range(n_leaves) if labels is None else labels)]
    if len(names) != n_leaves:
        raise ValueError(f"labels has {len(names)} names, for {n_leaves} leaves.")
    return names


def newick(
    names: list[str], children: Iterable[Iterable[int]], heights: Sequence[float]
) -> str:
    """Write a tree whose nodes are the leaves, and then the parents of these children.

    An edge is as long as the gap between two heights. A root with one child is left
    out.
    """
    texts = dict(enumerate(map(_quote, names)))
    for node, own in enumerate(children, len(names)):
        parts = [
            f"{texts.pop(child)}:{heights[node] - heights[child]:.10g}" for child in own
        ]
        texts[node] = f"({','.join(parts)})" if len(parts) > 1 else parts[0]
    return texts.popitem()[1] + ";"


def _quote(name: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z0-9.-]+", name)
    return name if is_plain else "'" + name.replace("'", "''") + "'"
