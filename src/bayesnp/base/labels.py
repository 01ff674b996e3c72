"""Telling a new label from an old one that has changed its type."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any

import pandas as pd


def check_not_retyped(labels: Any, known: Any, name: str) -> None:
    """Refuse a label such as "7" where 7.0 is known: it would pass for a newcomer."""
    known, labels = (pd.Index(each).infer_objects() for each in (known, labels))
    new = labels[~labels.astype(object).isin(known.astype(object))].unique()
    kind = known.inferred_type
    if new.empty or (new.inferred_type == kind and not kind.startswith("mixed")):
        return
    meanings = {_meaning(label): label for label in known}
    for label in new:
        if type(old := meanings.get(_meaning(label), label)) is not type(label):
            raise ValueError(
                f"{name} has the label {label!r}, which was seen at fit, but as "
                f"another type: {old!r}. Convert the labels back."
            )


def _meaning(label: Any) -> Any:
    if isinstance(label, bytes):
        label = label.decode(errors="replace")
    if isinstance(label, str):
        for parse in (int, float, datetime.fromisoformat):
            with suppress(ValueError):
                return _meaning(parse(label))
        return {"true": True, "false": False}.get(label.lower(), label)
    if isinstance(label, date):
        return datetime.fromisoformat(label.isoformat())
    return label if isinstance(label, int | float) else str(label)
