"""Confirmed modes, the methods subspace and spectral-measure, fields and complex signals."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from reference import coloured
from scipy.signal import lfilter
from scipy.spatial.distance import pdist, squareform
from scipy.stats import special_ortho_group

import koopcore as kc
from koopcore import DataError, System
from koopcore.analysis import nearest_neighbours

T = np.arange(600) / 100


def poles(hertz, decays):
    return np.exp((2j * np.pi * np.array(hertz) - decays) / 100).tolist()


def driven(hertz, decays, seed=0, **settings):
    usual = {"steps": 4000, "channels": 3, "drive": 1, "noise": 0.5, "rate": 100, "seed": seed}
    return kc.simulate.linear(poles(hertz, decays), **usual | settings)


def test_a_noiseless_signal_is_exact_and_can_be_taken_apart_and_carried_on():
    def parts(t):
        steady, fading = 3 * np.sin(2 * np.pi * 7 * t), np.exp(-0.8 * t) * np.cos(2 * np.pi * 2 * t)
        return np.outer(steady, [1, -2]), np.outer(fading, [1, 1])

    found = kc.modes(System(sum(parts(T)) + np.array([100, 5]), 100))
    assert_allclose([found.frequencies, found.decay_rates], [[7, 2], [0, 0.8]], atol=1e-7)
    assert_allclose(found.shapes, np.c_[[-1, 2] / np.sqrt(5), [1, 1] / np.sqrt(2)], atol=1e-7)
    assert found.steady.tolist() == [True, False]
    assert "7 Hz and is steady, as far as this record can tell" in found.sentence
    assert_allclose([found.reconstruct([0]), found.reconstruct([1])], parts(T), atol=1e-7)
    assert_allclose(found.reconstruct(), found.system.samples, atol=1e-7)
    assert_allclose(found.forecast(600), sum(parts(T + 6)) + np.array([100, 5]), atol=1e-6)
    assert found.shares.sum() == pytest.approx(1, abs=0.01)
    with pytest.raises(kc.SettingsError, match="among the 2 modes"):
        found.reconstruct([2])


def test_intervals_cover_the_truth_and_the_estimates_are_not_biased():
    truth, covered, ratios = np.array([[4, 11], [2, 5]]), [], []
    for seed in range(40):
        found = kc.modes(driven(*truth, seed), horizon=16)
        order = np.argsort(found.frequencies)
        ends = np.array([found.frequency_intervals[order], found.decay_intervals[order]])
        covered.append((ends[..., 0] <= truth) & (truth <= ends[..., 1]))
        ratios.append(np.array([found.frequencies[order], found.decay_rates[order]]) / truth)
    assert 0.88 <= np.mean(covered) <= 0.99
    assert_allclose(np.median(ratios, axis=0), np.ones((2, 2)), atol=0.08)


@pytest.mark.parametrize(
    ("hertz", "decay", "settings"),
    [
        (5, 1, {"steps": 1000, "channels": 1, "drive": 0, "noise": 0.1}),
        (10, 5, {"steps": 30, "trials": 300}),
        (0.5, 0.3, {"steps": 60_000, "channels": 1}),
    ],
)
def test_a_ring_down_short_trials_and_a_slow_mode(hertz, decay, settings):
    found = kc.modes(driven([hertz], decay, **settings))
    assert found.frequencies == pytest.approx([hertz], rel=0.03)
    assert found.decay_rates == pytest.approx([decay], rel=0.2)


def test_noise_has_no_mode_and_red_noise_no_oscillation():
    wrong = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        white, counts = rng.normal(size=(1500, 1 + seed % 4)), rng.poisson(0.2, (1500, 4))
        wrong += sum(len(kc.modes(own).frequencies) > 0 for own in (white, counts))
        wrong += kc.modes(lfilter([1], [1, -0.9], white, axis=0)).frequencies.any()
    assert wrong <= 3
    assert kc.modes(counts).sentence == "No mode of system can be confirmed."
    assert_allclose(kc.modes(counts).forecast(2), [counts.mean(axis=0)] * 2, atol=0.01)


def test_the_sunspot_cycle_and_the_seasons_of_carbon_dioxide():
    sunspots = kc.modes(System(sm.datasets.sunspots.load_pandas().data["SUNACTIVITY"], 1))
    assert 10 < 1 / sunspots.frequencies[0] < 11.5
    weekly = sm.datasets.co2.load_pandas().data["co2"].interpolate()
    found = kc.modes(System(weekly, 365.25 / 7), detrend=True)
    assert all(np.abs(found.frequencies - per_year).min() < 0.01 for per_year in (1, 2))


def test_the_model_s_spectrum_is_the_measured_one():
    _, measured, modelled = kc.modes(
        driven([4, 11], np.array([2, 5]), steps=20_000)
    ).power_spectra()
    assert abs(np.median(np.log(modelled / measured))) < 0.1
    assert np.abs(np.cumsum(modelled - measured)).max() < 0.05


def forced(hertz, pushed_at, seed):
    """One mode under an input that has a rhythm of its own."""
    rng = np.random.default_rng(seed)
    push = lfilter([1], [1, -poles([pushed_at], 1)[0]], rng.normal(size=3000)).real
    state = lfilter([0, 1], [1, -poles([hertz], 4)[0]], push + 0.3 * rng.normal(size=3000))
    data = np.c_[state.real, state.imag] @ rng.normal(size=(2, 4))
    return System(
        data + 0.1 * data.std() * rng.normal(size=data.shape), 100, group=hertz, inputs=push
    )


def test_inputs_are_not_taken_for_dynamics(tmp_path):
    system = forced(10, 3, 0)
    assert kc.modes(system).frequencies == pytest.approx([10], rel=0.02)
    assert np.abs(kc.modes(system.replace(inputs=None)).frequencies - 3).min() < 0.2
    assert kc.modes(system, downsample=2).frequencies[0] == pytest.approx(10, rel=0.02)
    systems = [system, forced(10, 20, 1), forced(12, 3, 2)]
    distances = kc.compare(systems, "subspace").distances
    assert 4 * distances[0, 1] < distances[0, 2]
    [notice] = [own for own in kc.compare(systems).warnings if own.kind == "inputs"]
    assert notice.remedy.keywords == {"method": "subspace"}
    np.save(tmp_path / "a.npy", np.c_[system.inputs.samples, system.samples])
    [loaded] = kc.load(tmp_path / "a.npy", rate=100, input_channels="1")
    assert kc.compare([system, loaded], "subspace").distances[0, 1] < 1e-12


def test_subspace_does_not_care_about_the_sensors():
    systems = [
        driven(
            [4, hertz], np.array([2, 5]), seed + 9 * hertz, channels=channels, noise=noise
        ).replace(group=hertz)
        for hertz in (10, 11)
        for seed, (channels, noise) in enumerate([(2, 0.1), (4, 0.5), (8, 0.3), (32, 0.5)])
    ]
    result = kc.compare(systems, "subspace")
    assert nearest_neighbours(result.distances, result.groups, result.subjects).accuracy == 1
    moved = abs(np.diff(poles([10, 11], 5))[0]) / 2  # half of the weight moves
    assert result.distances[:4, 4:].mean() == pytest.approx(moved, rel=0.3)
    noise = kc.spectrum(np.random.default_rng(0).normal(size=(900, 2)), "subspace")
    assert (noise.eigenvalues.tolist(), noise.background.tolist()) == ([0], [True])


def test_spectral_measure_is_a_metric_that_sees_a_rotation_only_with_the_same_sensors():
    x, turn = coloured(0, 700, 4), special_ortho_group.rvs(4, random_state=0)
    wider = np.c_[x, np.zeros((700, 8))] @ special_ortho_group.rvs(12, random_state=0)
    assert kc.compare([x, 9 * x @ turn + 2, wider], "spectral-measure").distances.max() < 1e-6
    named = [
        System(x, channels="abcd"),
        System(3 * x[:, ::-1], channels="dcba"),
        x @ turn,
        coloured(1, 500, 4),
    ]
    same = kc.compare(named, "spectral-measure", sensors="same").distances
    assert same[0, 1] < 1e-9 < 0.3 < same[0, 2]
    assert (same[:, :, None] + same >= same[:, None] - 1e-12).all()
    with pytest.raises(DataError, match="has 12 channels and others have 4"):
        kc.compare([x, x, wider], "spectral-measure", sensors="same")


def test_spectral_measure_tells_bursts_from_noise_of_the_same_spectrum():
    rng = np.random.default_rng(0)
    bursts = [rng.normal(size=2000) * (0.2 + (np.arange(2000) % 400 < 100)) for _ in range(3)]
    found = kc.compare([*bursts, *rng.normal(size=(3, 2000))], "spectral-measure").distances
    assert found[:3, 3:].min() > 2 * max(found[:3, :3].max(), found[3:, 3:].max())


def test_what_differs_in_hertz_with_unequal_trials_and_mixed_rates():
    def system(seed):
        rng, rate = np.random.default_rng(seed), (100, 125)[seed // 2 % 2]
        times = [np.arange(size) / rate for size in (400 + seed // 2, 700, 150)]
        tones = [
            np.sin(2 * np.pi * (20 if seed % 2 else 8) * t) + 0.3 * rng.normal(size=len(t))
            for t in times
        ]
        return System([own[:, None] for own in tones], rate, group="ab"[seed % 2])

    found = kc.evidence.what_differs(kc.compare(map(system, range(16)), "spectral-measure"))
    leads = {mode.group: mode.frequency for mode in found.modes[:2]}
    assert leads == pytest.approx({"a": 8, "b": 20}, rel=0.06)
    assert "Hz" in found.sentence
    assert found.modes[0].p_value < 0.01


def test_amplitude_is_the_distance_between_log_standard_deviations():
    data = [coloured(seed, 300, 3) * 10.0**seed for seed in range(4)]
    expected = squareform(pdist(np.log([own.std(axis=0) for own in data]))) / np.sqrt(3)
    assert_allclose(kc.compare(data, "amplitude").distances, expected)
    assert_allclose(kc.evidence.surrogate_check(data, "amplitude").distances, expected)


def test_a_travelling_wave_is_one_picture_and_its_forecast_is_exact(tmp_path):
    y, x = np.mgrid[:24, :32]
    shape = np.exp(-((y - 12) ** 2) / 50 - 0.4j * x)
    frames = (shape * np.exp(2j * np.pi * 3 * T[:330, None, None])).real
    found = kc.modes(System.from_field(frames[:300], 100))
    assert found.frequencies == pytest.approx([3])
    assert abs(np.vdot(found.shapes[:, 0], shape)) == pytest.approx(np.linalg.norm(shape))
    assert_allclose(found.forecast(30), frames[300:].reshape(30, -1), atol=1e-8)
    assert found.held_out()[2] < 1e-8
    figure = kc.plot.mode_shape(found)
    assert_allclose(figure.data[0].z, np.abs(shape), atol=1e-6)
    assert_allclose(figure.frames[8].data[0].z, -figure.data[2].z, atol=1e-6)
    np.save(tmp_path / "film.npy", frames)
    assert kc.load(tmp_path / "film.npy", trial_axis="none")[0].grid == (24, 32)


def test_complex_signals_have_signed_frequencies(tmp_path):
    up, down = (np.exp(2j * np.pi * hertz * T) for hertz in (5, -5))
    found = kc.modes(System(2 * down + np.exp(2j * np.pi * 12 * T), 100))
    assert found.frequencies == pytest.approx([-5, 12])
    assert found.shares == pytest.approx([0.8, 0.2], abs=0.01)
    assert_allclose(found.reconstruct([0])[:, 0], 2 * down, atol=1e-8)
    assert kc.spectrum(System(down, 100)).frequencies == pytest.approx([-5])
    for method in (kc.DEFAULT_METHOD, "subspace", "dsa-wasserstein"):
        distances = kc.compare([up, down, 1j * up], method).distances
        assert distances[0, 1:] == pytest.approx([2 * np.sin(np.pi / 10), 0], abs=1e-6)
    assert kc.compare([up, down], "spectral-measure").distances[0, 1] > 1
    with pytest.raises(DataError, match="cannot tell a positive frequency"):
        kc.compare([up, down], "power-spectrum")
    np.save(tmp_path / "iq.npy", down)
    assert kc.modes(kc.load(tmp_path / "iq.npy", rate=100)[0]).frequencies == pytest.approx([-5])


def flawed():
    clean = coloured(0, 3000, 4) + 0.2 * np.random.default_rng(1).normal(size=(3000, 4))
    flat, clipped = clean.copy(), clean.copy()
    flat[1000:1400, 2] = flat[1000, 2]
    clipped[:, 1] = np.minimum(clean[:, 1], np.quantile(clean[:, 1], 0.9))
    humming = clean + 3 * clean.std() * np.sin(2 * np.pi * 50 * np.arange(3000) / 250)[:, None]
    return clean, {
        "hum": humming,
        "flat": flat,
        "clipped": clipped,
        "loud-channel": clean * [1, 1, 1, 99],
    }


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        ("hum", "50 Hz"),
        ("flat", "Channel 3 is flat for 400 steps, first at 4 s"),
        ("clipped", "Channel 2"),
        ("loud-channel", "Channel 4"),
    ],
)
def test_what_leads_the_result_is_named_and_its_remedy_works(kind, place):
    clean, faults = flawed()
    systems = [System(clean, 250, "clean"), System(faults[kind], 250, "odd")]
    [notice] = kc.compare(systems).warnings
    assert (notice.kind, notice.systems) == (kind, ("odd",))
    assert notice.startswith("odd: ")
    assert place in notice
    assert kind not in [own.kind for own in kc.compare(systems, **notice.remedy.keywords).warnings]
    assert kind in [own.kind for own in kc.modes(systems[1]).warnings]


def test_counts_rectified_units_and_settled_signals_are_not_stuck():
    rng, x = np.random.default_rng(0), coloured(0, 3000, 3)
    settled = np.float32(1 + np.exp(-np.arange(3000) / 20)[:, None] * x)
    data = [rng.poisson(0.05, (3000, 3)), np.maximum(x, 0), settled, np.round(4 * x / x.std())]
    assert not {own.kind for own in kc.compare(data).warnings} & {"flat", "clipped", "loud-channel"}
