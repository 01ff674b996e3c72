"""Six small sets from Venables and Ripley's R package MASS, shipped as CSV."""

from pathlib import Path

import pandas as pd


def load_synth() -> pd.DataFrame:
    """Load Ripley's two-class problem, in which each class is two Gaussians.

    Returns
    -------
    DataFrame of shape (1250, 4)
        The inputs ``xs`` and ``ys``, the class ``yc`` (0 or 1), and ``part``:
        "train" for the first 250 rows and "test" for the other 1000.
    """
    return _read("synth")


def load_crabs() -> pd.DataFrame:
    """Load Campbell and Mahon's rock crabs, fifty of each colour and sex.

    Returns
    -------
    DataFrame of shape (200, 8)
        The colour form ``sp`` ("B" for blue, "O" for orange), ``sex`` ("F" or "M"),
        the ``index`` within that group, and five lengths in mm: frontal lobe ``FL``,
        rear width ``RW``, carapace length ``CL`` and width ``CW``, body depth ``BD``.
    """
    return _read("crabs")


def load_galaxies() -> pd.DataFrame:
    """Load the velocities of 82 galaxies in the Corona Borealis region.

    MASS gives the 78th as 26690 and documents that as a typo for 26960. The packaged
    file is as MASS has it, and this function returns the corrected value.

    Returns
    -------
    DataFrame of shape (82, 1)
        The ``velocity`` in km/s, in increasing order.
    """
    return _read("galaxies").replace({26690: 26960})


def load_gehan() -> pd.DataFrame:
    """Load the remission times of 21 matched pairs of leukaemia patients.

    Returns
    -------
    DataFrame of shape (42, 4)
        The ``pair``, the ``time`` in weeks, ``cens`` (1 if the relapse was seen, 0 if
        the time is censored) and ``treat`` ("6-MP" or "control").
    """
    return _read("gehan")


def load_mcycle() -> pd.DataFrame:
    """Load the acceleration of a head in a simulated motorcycle crash.

    Returns
    -------
    DataFrame of shape (133, 2)
        ``times`` in ms after the impact, and ``accel`` in g.
    """
    return _read("mcycle")


def load_students() -> pd.DataFrame:
    """Load MASS's ``survey`` of statistics students in Adelaide, gaps and all.

    Returns
    -------
    DataFrame of shape (237, 12)
        ``Sex``, ``Age`` in years, ``Pulse`` in beats a minute, and in cm the ``Height``
        and the spans of the writing hand and the other, ``Wr.Hnd`` and ``NW.Hnd``.
        ``M.I`` says if the height was given in metric or imperial units. The rest are
        the writing hand ``W.Hnd``, which arm or hand is on top in a ``Fold`` and a
        ``Clap``, and how often they exercise and smoke, ``Exer`` and ``Smoke``.
    """
    return _read("students")


def _read(name: str) -> pd.DataFrame:
    path = Path(__file__).with_name("packaged") / f"{name}.csv"
    # "None" is one of the students' answers, and no gap.
    return pd.read_csv(path, keep_default_na=False, na_values=[""])
