"""Empty labels, and labels that differ only in how they were typed."""

import numpy as np
import pandas as pd
import pytest
from reference import coloured

import koopcore
from koopcore import System
from koopui.datasets import Dataset

TYPED = ["Control", "control ", " CONTROL", "control", "drug", "Drug", "drug", "drug", "NA"]
MEANT = ["Control"] * 4 + ["drug"] * 4 + [None]


@pytest.mark.parametrize("label", ["", " ", "NA", "n/a", "#N/A", "NaN", "NULL", np.nan, pd.NA])
def test_an_empty_cell_is_no_label(label):
    system = System(coloured(0), group=label, subject=label)
    assert (system.group, system.subject) == (None, None)


@pytest.mark.parametrize("label", ["none", "Na", "-", "0"])
def test_real_labels_that_look_empty(label):
    assert System(coloured(0), group=label).group == label


def test_spellings_of_one_group_are_one_group():
    systems = [System(coloured(seed), group=group) for seed, group in enumerate(TYPED)]
    comparison = koopcore.compare(systems)
    assert list(comparison.groups) == MEANT
    typed, meant = (koopcore.group_test(comparison.distances, own) for own in (TYPED, MEANT))
    assert (typed.statistic, typed.p_value) == (meant.statistic, meant.p_value)


def test_genotypes_keep_their_case():
    systems = [System(coloured(seed), group=group) for seed, group in enumerate(["AA", "Aa", "aa"])]
    assert koopcore.compare(systems).groups == ("AA", "Aa", "aa")


def test_spellings_in_the_labels_editor():
    dataset = Dataset.of("mine", "", [System(coloured(n), name=str(n)) for n in range(9)])
    dataset.label({"group": TYPED})
    assert [system.group for system in dataset.systems] == MEANT
