"""Time is found from an array's values or asked for, and `System` refuses another order."""

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import koopcore
from koopcore import DataError, ReadError, System

pytestmark = pytest.mark.filterwarnings("error::koopcore.ReadWarning")


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def slow(*shape, pole=0.7):
    """In order along the first axis only."""
    return lfilter([1], [1, -pole], noise(*shape), axis=0)


def film(steps, height, width):
    t, y, x = np.ogrid[:steps, :height, :width]
    return np.sin(0.25 * t - 9 * x / width) * np.cos(3 * y / height) + np.sin(0.7 * t - y / 4)


TRIALS = slow(150, 12, 6).transpose(1, 0, 2)
ATOMS = slow(400, 20, 3, pole=0.95) + 5 * noise(20, 3).cumsum(axis=0)
SNAPSHOTS = film(110, 30, 40).reshape(110, -1)
UPRIGHT = {
    "regions": slow(120, 400),
    "regions on a smooth baseline": slow(120, 400) + 40 * np.sin(np.arange(400) / 30),
    "regions at their own levels": slow(200, 90, pole=0.3) + 100 * noise(90),
    "a quarter of the rate": np.sin(np.pi / 2 * np.arange(120)[:, None] + noise(300)),
    "one signal in all": np.sin(np.arange(900) / 5)[:, None] + 0.3 * noise(900, 8),
}


@pytest.fixture
def save(tmp_path):
    def write(array, suffix=".npy"):
        path = tmp_path / f"a{suffix}"
        if suffix == ".h5":
            with h5py.File(path, "w") as file:
                file["v"] = array
        elif suffix == ".mat":
            savemat(path, {"v": array})
        else:
            (np.save if suffix == ".npy" else np.savetxt)(path, array)
        return path

    return write


def answers(path):
    with pytest.raises(ReadError, match="time_axis") as asked:
        koopcore.load(path)
    return [np.array(koopcore.load(path, **c.keywords)[0].trials) for c in asked.value.choices]


@pytest.mark.parametrize("name", UPRIGHT)
def test_time_is_found_either_way_up(save, name):
    for array in (UPRIGHT[name], UPRIGHT[name].T):
        assert_array_equal(koopcore.load(save(array))[0].trials, [UPRIGHT[name]])


@pytest.mark.parametrize(("suffix", "turned"), [(".txt", 0), (".txt", 1), (".mat", 0), (".h5", 1)])
def test_in_every_container(save, suffix, turned):
    regions = UPRIGHT["regions"]
    assert_allclose(
        koopcore.load(save(regions.T if turned else regions, suffix))[0].trials, [regions]
    )


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2)])
def test_time_among_three_axes(save, order):
    assert_array_equal(koopcore.load(save(TRIALS.transpose(order)))[0].trials, TRIALS)


def test_matlab_trials_may_be_first_and_brief(save):
    first = slow(300, 20, 4).transpose(1, 0, 2)
    assert any(np.array_equal(answer, first) for answer in answers(save(first, ".mat")))
    brief = slow(40, 100, 8).transpose(1, 0, 2)
    assert_array_equal(koopcore.load(save(brief.T, ".mat"))[0].trials, brief)


def test_matlab_channels_may_come_before_trials_and_time(save):
    trials = slow(300, 20, 3).transpose(1, 0, 2) @ noise(3, 8)
    assert_array_equal(koopcore.load(save(trials.transpose(0, 2, 1), ".mat"))[0].trials, trials)
    asked = answers(save(trials.transpose(2, 0, 1), ".mat"))
    assert any(np.array_equal(answer, trials) for answer in asked)


def test_a_short_film_is_not_taken_for_trials(save):
    frames = film(40, 64, 64)
    assert_array_equal(koopcore.load(save(frames))[0].trials, [frames.reshape(40, -1)])


def test_a_film_has_a_channel_for_each_point(save):
    frames = film(90, 32, 32)
    for array in (frames, frames.transpose(1, 2, 0)):
        assert_array_equal(koopcore.load(save(array))[0].trials, [frames.reshape(90, -1)])


@pytest.mark.parametrize(
    ("stored", "meant"),
    [
        (SNAPSHOTS.T, [SNAPSHOTS]),
        (SNAPSHOTS, [SNAPSHOTS]),
        (gaussian_filter1d(slow(150, 2000), 3).T, [gaussian_filter1d(slow(150, 2000), 3)]),
        (ATOMS, [ATOMS.reshape(400, -1)]),
        (ATOMS, ATOMS.transpose(1, 0, 2)),
        (film(110, 30, 40), [SNAPSHOTS]),
        (film(110, 30, 40) * noise(5, 1, 1, 1), SNAPSHOTS * noise(5, 1, 1, 1)[:, 0]),
        (noise(64, 2000), [noise(64, 2000).T]),
        (noise(30, 300), [noise(30, 300)]),
        (slow(40, 400).T, [slow(40, 400)]),
        (slow(30, 50, 16), slow(30, 50, 16).transpose(1, 0, 2)),
        (slow(30, 50, 64).transpose(1, 2, 0), slow(30, 50, 64).transpose(1, 0, 2)),
    ],
    ids=range(12),
)
def test_what_the_values_leave_open_is_asked(save, stored, meant):
    assert any(np.array_equal(answer, meant) for answer in answers(save(stored)))


@pytest.mark.parametrize(
    "array",
    [
        noise(99, 768),
        noise(500, 10, 64),
        slow(10, 300, 3).transpose(1, 0, 2),
        gaussian_filter1d(slow(3000, 64), 1),
        slow(6000, 8, pole=0.999).reshape(100, 60, 8),
        slow(24, 20, 40).transpose(1, 0, 2) * 0.3 ** np.arange(40),
        noise(16, 768),
        noise(8, 10, 300),
        slow(5000, 3, pole=0.99).reshape(500, 10, 3),
        np.lib.stride_tricks.sliding_window_view(slow(900, 3), 30, axis=0).transpose(0, 2, 1),
    ],
    ids=lambda array: str(array.shape),
)
def test_ordinary_arrays_stay_as_they_are(save, array):
    for system in (System(array), *koopcore.load(save(array))):
        assert_array_equal(system.trials, array.reshape(-1, *array.shape[-2:]))


@pytest.mark.parametrize(
    ("array", "remedy"),
    [
        (slow(500, 3).T, r"data\.T"),
        (slow(120, 400).T, r"data\.T"),
        (TRIALS.transpose(0, 2, 1), r"transpose\(0, 2, 1\)"),
        (ATOMS, "reshape"),
        (film(300, 32, 32), "reshape"),
    ],
    ids=range(5),
)
def test_system_refuses_another_order_unless_it_is_stated(array, remedy):
    for attempt in (System, koopcore.spectrum):
        with pytest.raises(DataError, match=remedy):
            attempt(array)
    trials = list(array) if array.ndim == 3 else [array]
    assert_array_equal(System(trials).trials, trials)


def test_system_refuses_only_what_is_plain():
    named = pd.DataFrame(slow(500, 3).T).add_prefix("unit ")
    for array in (SNAPSHOTS, noise(3, 1000), np.zeros((3, 99)), np.full((3, 99), np.nan), named):
        assert System(array).trials[0].shape == array.shape
