"""What holds for any data: the metric axioms, the invariances, and repeatability."""

import numpy as np
import pytest
from hypothesis import given, strategies as st
from reference import SPECTRAL, coloured, rotation

import koopcore
from koopcore import System

seeds = st.integers(0, 10_000)
TRANSPORTS = [{"method": method} for method in SPECTRAL] + [
    {"p": 2},
    {"taper": "hann", "hop": 2},
    {"embedding": "wavelet"},
    {"distance": "jensen-shannon"},
    {"method": "power-spectrum"},
]
METRICS = [*TRANSPORTS, {"method": "dsa", "rank": 4}]


def disguises(data, seed, exponent=0.0):
    rng = np.random.default_rng(seed)
    channels = data.shape[1]
    return [
        data * 1e-9,
        data * 1e7,
        data * 10.0**exponent,
        data + 1000 * data.std() * rng.standard_normal(channels),
        data @ rotation(channels, seed),
        data[:, rng.permutation(channels)],
    ]


@pytest.mark.parametrize("settings", TRANSPORTS, ids=str)
@given(seed=seeds)
def test_metric_axioms_across_lengths_channels_and_trials(settings, seed):
    rng = np.random.default_rng(seed)
    systems = [
        [coloured(seed + i, rng.integers(30, 200), channels) for _ in range(rng.integers(1, 3))]
        for i, channels in enumerate(rng.integers(1, 5, 4))
    ]
    # Rows against columns, so that neither symmetry nor the diagonal is filled in by construction.
    distances = koopcore.compare(systems, against=systems[::-1], **settings).distances[:, ::-1]
    assert np.all(np.diag(distances) == 0)
    assert np.all(distances + np.eye(4) > 0)
    assert np.abs(distances - distances.T).max() < 1e-9
    assert np.all(distances[:, None, :] <= distances[:, :, None] + distances[None] + 1e-9)
    assert np.abs(koopcore.compare(systems, **settings).distances - distances).max() < 1e-9


@pytest.mark.parametrize("settings", METRICS, ids=str)
@given(seed=seeds, exponent=st.floats(-9, 7))
def test_invariance_to_scale_offset_rotation_and_order(settings, seed, exponent):
    data = coloured(seed, 200)
    others = [coloured(seed + 1, 200), *disguises(data, seed, exponent)]
    unrelated, *disguised = koopcore.compare([data], against=others, **settings).distances[0]
    # A p-th root turns round-off in the weights into its p-th root.
    assert max(disguised) < (1e-6 if "p" not in settings else 1e-5) * unrelated


@pytest.mark.parametrize("method", SPECTRAL)
@pytest.mark.parametrize("dt", [0.001, 0.01])
@pytest.mark.parametrize("taps", [16, 100])
def test_invariance_on_smooth_data_whose_singular_values_reach_the_floor(method, dt, taps):
    data, other = (
        koopcore.simulate.lorenz(rho, duration=3000 * dt, dt=dt).trials[0] for rho in (28, 152)
    )
    settings = {"delays" if method == "dsa-wasserstein" else "window": taps}
    result = koopcore.compare([data], method, against=[other, *disguises(data, 0)], **settings)
    assert result.distances[0, 1:].max() < 1e-6 * result.distances[0, 0]


@pytest.mark.parametrize("method", SPECTRAL)
@pytest.mark.parametrize("shape", [(60, 200), (3000, 40)])
def test_invariance_on_wide_and_large_data(method, shape):
    data = coloured(0, *shape)
    others = [coloured(1, *shape), *disguises(data, 0), data * 1e-200, data * 1e200]
    distances = koopcore.compare([data], method, against=others).distances[0]
    assert distances[1:].max() < 1e-6 * distances[0]


def test_any_invertible_map_is_harmless_only_when_no_direction_is_dropped():
    data = coloured(0)
    pair = [data, data @ np.diag([1, 5, 0.2]) @ rotation(3)]
    whole = koopcore.compare(pair, "dsa-wasserstein", delays=4, rank=12)
    cut = koopcore.compare(pair, "dsa-wasserstein", delays=4, rank=6)
    assert whole.distances[0, 1] < 1e-9 < 1e-3 < cut.distances[0, 1]


@pytest.mark.parametrize("method", [*SPECTRAL, "dsa", "cka", "procrustes", "cross-correlation"])
def test_the_same_input_gives_the_same_output_and_is_not_changed(method):
    arrays = [coloured(seed, 1500, 12) for seed in range(3)]
    originals = [array.copy() for array in arrays]
    settings = {"detrend": True, "standardise": True}
    first, second = (koopcore.compare(arrays, method, **settings) for _ in range(2))
    assert np.array_equal(first.distances, second.distances)
    assert all(map(np.array_equal, arrays, originals))
    assert all(array.flags.writeable for array in arrays)


def test_a_system_keeps_its_own_read_only_copy():
    data = coloured(0)
    system = System(data)
    data[:] = 0
    assert np.array_equal(system.trials[0], coloured(0))
    with pytest.raises(ValueError, match="read-only"):
        system.trials[0][0] = 1
    with pytest.raises(AttributeError):
        system.rate = 3


@pytest.mark.parametrize(
    "trials",
    [
        np.eye(30)[None, np.arange(1015) % 30],
        koopcore.simulate.linear([0.95 + 0.3j] * 2 + [0.9], trials=6, steps=100, channels=4).trials,
    ],
    ids=["equal singular values", "a repeated eigenvalue"],
)
def test_invariance_where_the_decompositions_are_not_unique(trials):
    data = np.array(trials)
    others = [coloured(0), data[..., ::-1], data + 1, data @ rotation(data.shape[2])]
    distances = koopcore.compare([data], against=others).distances[0]
    assert distances[1:].max() < 1e-6 * distances[0]
