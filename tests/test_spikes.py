"""Spike times become counts, and nothing that only rises is fitted as a signal."""

import numpy as np
import pandas as pd
import pytest
from experiment_samples import load, noise
from scipy.io import savemat

import koopcore as kc

TRAINS = [np.sort(np.random.default_rng(n).uniform(0, 20, 300 - 90 * n)).round(4) for n in range(3)]
SPIKES = pd.DataFrame(
    [(n + 1, time) for n, own in enumerate(TRAINS) for time in own], columns=["unit", "time"]
)


def binned(width=0.01):
    edges = np.arange(int(SPIKES.time.max() / width) + 2) * width - 1e-9
    return np.array([np.histogram(own, edges)[0] for own in TRAINS]).T


@pytest.mark.parametrize(
    "table",
    [
        SPIKES,
        SPIKES.sort_values("time")[["time", "unit"]].set_axis(["spike_time", "cluster_id"], axis=1),
        SPIKES.assign(time=SPIKES.time * 1000, amplitude=noise(len(SPIKES))).set_axis(
            ["Neuron", "Spike time (ms)", "amplitude"], axis=1
        ),
        SPIKES.assign(unit="sig00" + SPIKES.unit.astype(str)),
        pd.DataFrame({f"unit {n}": pd.Series(own) for n, own in enumerate(TRAINS)}),
    ],
)
@pytest.mark.parametrize("index", [False, True])
def test_a_table_of_spike_times_is_counted_in_bins(tmp_path, table, index):
    table.to_csv(tmp_path / "a.csv", index=index)
    [system] = kc.load(tmp_path / "a.csv", bin_width=0.05, rate=30_000)
    assert (system.rate, system.kinds) == (20, ("spikes",) * 3)
    np.testing.assert_array_equal(system.samples, binned(0.05))


def test_spikes_by_subject_and_trial_and_in_a_cell(tmp_path):
    parts = [
        SPIKES.assign(mouse=m, trial=t, age=a) for m, a in (("x", 3), ("y", 9)) for t in (1, 2)
    ]
    pd.concat(parts).sort_values("unit", kind="stable").to_csv(tmp_path / "a.csv", index=False)
    systems = kc.load(tmp_path / "a.csv")
    assert [(s.subject, s.labels) for s in systems] == [("x", {"age": 3}), ("y", {"age": 9})]
    np.testing.assert_array_equal(systems[1].trials, [binned()] * 2)
    savemat(tmp_path / "b.mat", {"spike_times": np.array(TRAINS, dtype=object)})
    np.testing.assert_array_equal(kc.load(tmp_path / "b.mat")[0].samples, binned())


def test_spike_times_without_a_name_or_a_unit_are_a_question(tmp_path):
    ticks = SPIKES.assign(time=(SPIKES.time * 30_000).round())
    ticks.to_csv(tmp_path / "a.csv", index=False, header=False)
    answers = {}
    for wanted in ({"layout": "spikes"}, {"spike_clock": 30_000}):
        with pytest.raises(kc.ReadError) as asked:
            kc.load(tmp_path / "a.csv", **answers)
        assert wanted in [choice.keywords for choice in asked.value.choices]
        answers |= wanted
    np.testing.assert_array_equal(kc.load(tmp_path / "a.csv", **answers)[0].samples, binned())
    np.savetxt(tmp_path / "b.txt", TRAINS[0])
    with pytest.raises(kc.ReadError, match="only rise"):
        kc.load(tmp_path / "b.txt")


def test_a_spike_without_a_time_is_counted_as_left_out(tmp_path):
    SPIKES.assign(time=SPIKES.time.mask(SPIKES.index == 7)).to_csv(tmp_path / "a.csv", index=False)
    [system], said = load(tmp_path / "a.csv")
    assert (system.samples.sum(), said[-12:]) == (len(SPIKES) - 1, "left out: 1.")


def test_from_spikes_keeps_a_silent_end():
    system = kc.System.from_spikes([[0.5, 1.01, 1.02, 9], []], 0.1, start=1, stop=2)
    assert (system.samples.sum(axis=0).tolist(), system.lengths, system.starts) == (
        [2, 0],
        (10,),
        (1,),
    )


def test_what_only_rises_is_never_fitted():
    with pytest.raises(kc.DataError, match="from_spikes"):
        kc.spectrum(TRAINS[0])
    assert len(kc.spectrum(TRAINS[0], rising="keep").eigenvalues)
    assert abs(kc.spectrum(np.linspace(-1, 1, 300)).eigenvalues[0] - 1) < 0.01
    signal = np.sin(np.arange(300) * 0.7)[:, None] + 0.1 * noise(300, 2)
    for clock in (np.arange(300) * 5.0, TRAINS[0], (np.arange(300) / 256).round(3)):
        result = kc.compare([signal, np.c_[clock, signal]])
        assert result.distances[0, 1] < 1e-6
        assert "rising" in [notice.kind for notice in result.warnings]


def test_a_noisy_relaxation_that_trials_share_is_a_signal_and_their_counter_is_not():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.3, 1.7, (24, 40, 1))
    for bend, dropped in ((0.96, False), (1.0, True)):
        curve = np.cumsum(chance * bend ** np.arange(40)[:, None], axis=1)
        trials = list(np.concatenate([curve, rng.normal(size=(24, 40, 2))], axis=2))
        kinds = [notice.kind for notice in kc.spectrum(kc.System(trials)).warnings]
        assert ("rising" in kinds) == dropped


@pytest.mark.parametrize("factor", [0.5, 0.9, 0.99, 1.01])
@pytest.mark.parametrize("digits", [5, 15])
def test_growth_and_relaxation_are_signals(factor, digits):
    curve = np.round(np.sign(factor - 1) * factor ** np.arange(200.0), digits)
    assert "rising" not in [notice.kind for notice in kc.spectrum(curve).warnings]
