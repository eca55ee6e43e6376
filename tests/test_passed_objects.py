"""DataFrames and MNE's objects as systems."""

import numpy as np
import pandas as pd
import pytest
from experiment_samples import RATE, noise, recording

import koopcore as kc


@pytest.mark.parametrize(
    "shaped",
    [
        lambda f: f,
        lambda f: f.set_index("time (s)"),
        lambda f: f.set_index("time (s)").rename_axis(None),
        lambda f: f.assign(time_ms=f["time (s)"] * 1000).iloc[:, 1:],
        lambda f: f.iloc[:, 1:].set_axis(pd.to_timedelta(f["time (s)"].values, "s")),
        lambda f: f.iloc[:, 1:].set_axis(pd.date_range("2024", None, len(f), "10ms", "CET")),
    ],
)
def test_a_dataframes_time_gives_the_rate_and_is_no_channel(shaped):
    frame = recording(500)
    system = kc.System(shaped(frame), name="a", group="g")
    assert (system.rate, system.channels, system.group) == (RATE, ("C3", "C4"), "g")
    np.testing.assert_array_equal(system.samples, frame[["C3", "C4"]])
    assert kc.spectrum(shaped(frame)).rate == RATE


def test_a_dataframe_with_a_gap_several_subjects_or_no_unit():
    frame = recording(500)
    with pytest.warns(kc.ReadWarning, match="break"):
        assert kc.System(frame.drop(range(200, 300))).starts == (0, pytest.approx(3))
    with pytest.raises(kc.DataError, match="2 recordings"):
        kc.System(pd.concat([frame.assign(subject=name) for name in "ab"]))
    unitless = frame.iloc[:, 1:].assign(time=frame.index * 4.0)
    with pytest.raises(kc.DataError, match="Give the rate"):
        kc.System(unitless)
    assert kc.System(unitless, 250).samples.shape == (500, 2)
    assert kc.System(frame[["C3", "C4"]]).rate is None


def test_mne_objects_give_what_mne_itself_cuts():
    mne = pytest.importorskip("mne")
    values = noise(4, 3000) * 1e-5
    values[3] = np.isin(np.arange(3000), [400, 1000, 1500, 2990]) * 5
    info = mne.create_info(["Fz", "Cz", "Pz", "STI"], RATE, ["eeg"] * 3 + ["stim"])
    raw = mne.io.RawArray(values, info, first_samp=77, verbose="error")
    raw.info["bads"] = ["Cz"]
    raw.set_annotations(mne.Annotations([10.1, 20], [1, 0], ["bad_blink", "cue"]))
    system = kc.System(raw, subject="s1")
    assert (system.rate, system.channels, system.subject) == (RATE, ("Fz", "Pz"), "s1")
    assert [label for _, label in system.events] == ["5", "5", "5", "cue", "5"]
    events = mne.find_events(raw, verbose="error")
    theirs = mne.Epochs(raw, events, {"tone": 5}, -0.2, 0.49, baseline=None, verbose="error")
    with pytest.warns(kc.ReadWarning, match="2 of 4"):
        ours = system.epochs(5, -0.2, 0.5)
    taken = kc.System(theirs)
    np.testing.assert_array_equal(ours.trials, theirs.get_data(["Fz", "Pz"]).transpose(0, 2, 1))
    np.testing.assert_array_equal(taken.trials, ours.trials)
    assert (taken.conditions, taken.starts) == (("tone", "tone"), ours.starts)
    assert kc.compare([raw, theirs]).systems[1].rate == RATE
