import pytest

from bayesnp import datasets


@pytest.mark.parametrize(
    ("load", "n_rows", "columns"),
    [
        (datasets.load_synth, 1250, "xs ys yc part"),
        (datasets.load_crabs, 200, "sp sex index FL RW CL CW BD"),
        (datasets.load_galaxies, 82, "velocity"),
        (datasets.load_gehan, 42, "pair time cens treat"),
        (datasets.load_mcycle, 133, "times accel"),
    ],
)
def test_a_packaged_set_is_complete(load, n_rows, columns):
    table = load()
    assert len(table.dropna()) == n_rows
    assert list(table) == columns.split()


def test_the_galaxies_typo_is_corrected():
    velocity = datasets.load_galaxies()["velocity"]
    assert velocity[77] == 26960
    assert velocity.is_monotonic_increasing


def test_cens_marks_the_relapses_seen():
    # In the trial, all 21 controls relapsed, and 9 of the 21 who were treated.
    relapses = datasets.load_gehan().groupby("treat")["cens"].sum()
    assert relapses.to_dict() == {"6-MP": 9, "control": 21}


def test_students_who_take_no_exercise_are_no_gap():
    students = datasets.load_students()
    assert students.shape == (237, 12)
    assert students["Exer"].value_counts()["None"] == 24
    assert students.count()[["Exer", "Pulse", "Height"]].tolist() == [237, 192, 209]
