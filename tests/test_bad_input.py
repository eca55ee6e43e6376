"""Bad input gets a message that names the system, the cause and the remedy."""

import json

import numpy as np
import pandas as pd
import pytest
from reference import SPECTRAL, coloured

import koopcore
from koopcore import METHODS, DataError, ResourceError, SettingsError, System


def holding(value):
    trials = np.array([coloured(0, 50), coloured(1, 50)])
    trials[1, 6, 2] = value
    return trials


BAD = {
    "missing": (holding(np.nan), r"missing.*step 7 of trial 2 in channel 3.*Fill"),
    "infinite": (holding(-np.inf), r"infinite.*step 7 of trial 2.*Fill"),
    "masked": (np.ma.masked_greater(holding(99), 90), "missing"),
    "constant": (np.full((2, 50, 3), 0.1), r"constant.*leave this system out"),
    "zero": (np.zeros((2, 50, 3)), "constant"),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", BAD)
def test_bad_values(method, case):
    data, message = BAD[case]
    systems = [holding(0), System(data, name="rat 7"), holding(1)]
    with pytest.raises(DataError, match=f"^rat 7: .*{message}"):
        koopcore.compare(systems, method)
    rest = koopcore.compare(systems, method, on_error="skip")
    assert rest.names == ("system 1", "system 3")
    assert np.isfinite(rest.distances).all()
    assert rest.skipped[0].startswith("rat 7")
    assert "rat 7" in rest.warnings[-1]


@pytest.mark.parametrize("method", SPECTRAL)
def test_a_window_longer_than_the_trials_names_one_that_works(method):
    system = System(coloured(0, 40), name="brief")
    name = "delays" if method == "dsa-wasserstein" else "window"
    with pytest.raises(DataError, match=f"^brief: .*64.*40 steps.*Lower {name} to 38"):
        koopcore.spectrum(system, method, **{name: 64})
    assert len(koopcore.spectrum(system, method, **{name: 38}).eigenvalues) == 1


def test_one_short_system_does_not_change_the_window_of_the_rest():
    result = koopcore.compare([coloured(0), coloured(1), coloured(2, 10)], on_error="skip")
    assert result.settings["window"] == 16
    assert "system 3" in result.skipped[0]


def test_transposed_data_get_a_hint():
    with pytest.raises(DataError, match="transpose"):
        koopcore.spectrum(coloured(0).T)


@pytest.mark.parametrize(
    "settings",
    [
        *({"window": value} for value in (0, -3, 2.5, "16", None, True, np.nan, np.inf, 10**400)),
        *({"p": value} for value in (0, 0.5, np.nan, np.inf, 1j)),
        {"hop": 0},
        {"rank": 0},
        {"rank": [3]},
        {"ridge": -1},
        {"taper": "pointy"},
        {"standardise": "no"},
        {"highpass": 9, "lowpass": 3},
        {"window": 2, "taper": "hann"},
        {"selection": "weighted", "method": "dsa"},
        {"method": "dtw"},
    ],
    ids=lambda settings: str(settings)[:30],
)
def test_nonsense_settings(settings):
    for call, data in ((koopcore.spectrum, coloured(0)), (koopcore.compare, [coloured(0)] * 2)):
        with pytest.raises(SettingsError, match=next(iter(settings))):
            call(data, **settings)


def test_a_misspelt_setting_gets_a_suggestion():
    with pytest.raises(SettingsError, match="Did you mean standardise"):
        koopcore.spectrum(coloured(0), standardize=True)


def test_a_setting_that_has_no_effect_is_reported():
    found = koopcore.spectrum(coloured(0), "dsa-wasserstein", window=32)
    assert "window" not in found.settings
    assert "No effect" in found.warnings[0]


def test_settings_are_plain_and_repeat_the_comparison():
    systems = [coloured(0), coloured(1)]
    first = koopcore.compare(systems, "koopstd", window=np.int64(20), rank=5.0)
    again = koopcore.compare(systems, **json.loads(json.dumps(first.settings)))
    assert np.array_equal(first.distances, again.distances)
    assert again.warnings == ()


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (coloured(0, 36), {"window": 16}, "to 10: it may be at most half of the 20 snapshot pairs"),
        (coloured(0, 99, 1), {}, "from 24 to 16: a frame has only 16 features"),
        (np.sin(np.arange(116) * np.pi / 2), {}, "from 24 to 2: the other singular values"),
        (coloured(0), {"method": "koopstd", "dictionary": 4}, "from 10 to 4: the dictionary"),
        (coloured(0, 50), {"method": "koopstd"}, "Dictionary limited to 17"),
        ([coloured(0), coloured(1, 9)], {}, "1 of 2 trials are too short"),
    ],
)
def test_every_cap_is_reported(data, settings, message):
    assert message in " ".join(koopcore.spectrum(data, **settings).warnings)
    merged = koopcore.compare([data] * 5, **settings).warnings
    assert any(line.startswith("system 1, system 2, system 3 and 2 more") for line in merged)


def test_caps_of_one_kind_share_a_line():
    [line] = koopcore.compare([coloured(0, 99, 1), coloured(0, 99, 1) ** 2], rank=30).warnings
    assert line.startswith("system 1, system 2: Rank lowered from 30 to 16: ")
    tones = [np.sin(np.arange(99.0)[:, None] * np.arange(1, n)) for n in (2, 3)]
    [line] = koopcore.compare([np.c_[x, -x] for x in tones]).warnings
    assert "from 24 to between 2 and 4: " in line  # a pair for each tone


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        (np.zeros((5, 0)), "empty"),
        (3.0, "0 dimensions"),
        (np.zeros((2, 2, 2, 2)), "4 dimensions"),
        ("walk.csv", "not numbers"),
        ({"a": 1}, "not an array of numbers"),
        ([np.zeros((9, 2)), np.zeros((9, 3))], "Trial 2 has 3 channels"),
    ],
)
def test_data_of_the_wrong_form(data, message):
    with pytest.raises(DataError, match=f"^mouse: .*{message}"):
        System(data, name="mouse")


@pytest.mark.parametrize("rate", [0, -1, np.nan, np.inf, "50", True])
def test_nonsense_rates(rate):
    with pytest.raises(DataError, match="sampling rate"):
        System(coloured(0), rate)


@pytest.mark.parametrize("given", [[], coloured(0), System(coloured(0)), "folder", None])
def test_compare_wants_several_systems(given):
    with pytest.raises(DataError, match=r"list of systems|no systems"):
        koopcore.compare(given)


def test_ordinary_forms_of_data_are_accepted():
    frame = pd.DataFrame(coloured(0), columns=["a", "b", "c"])
    assert System(frame).channels == ("a", "b", "c")
    assert System(coloured(0).tolist()).trials[0].shape == (400, 3)
    assert System(np.arange(9)).trials[0].shape == (9, 1)
    assert koopcore.compare(np.array([coloured(0), coloured(1)])).distances.shape == (2, 2)
    assert koopcore.compare(x for x in [frame]).distances.tolist() == [[0]]
    twins = [System(frame, name=name) for name in ("a", "a", "a (2)")]
    assert koopcore.compare(twins).names == ("a", "a (3)", "a (2)")


def test_a_baseline_has_no_spectrum():
    with pytest.raises(SettingsError, match="cka fits no spectrum"):
        koopcore.spectrum(coloured(0), "cka")


def test_work_that_cannot_fit_is_refused_before_any_fit(monkeypatch, fits):
    monkeypatch.setenv("KOOPSCOPE_MEMORY_MB", "100")
    systems = [coloured(0, 3000), System(coloured(1, 3000, 200), name="big")]
    with pytest.raises(ResourceError, match=r"big: .*needs about [\d.]+ GB.*100 MB.*Lower the"):
        koopcore.compare(systems, window=200)
    with pytest.raises(ResourceError, match=r"Comparing 4,000 systems needs about 1\d\d MB"):
        koopcore.compare([System(coloured(0, 30, 1))] * 4000)
    assert fits == []


def test_too_many_directions_are_refused_whatever_the_memory():
    with pytest.raises(ResourceError, match=r"directions.*GB.*dictionary"):
        koopcore.spectrum(coloured(0, 30_000, 50), "koopstd", window=500)


def test_an_empty_cell_is_no_label():
    import pandas as pd

    labels = [koopcore.System([1, 2], group=g).group for g in (np.nan, pd.NA, "", "nan", 0)]
    assert labels == [None, None, None, None, "0"]
