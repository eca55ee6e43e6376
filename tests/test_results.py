"""What a spectrum and a comparison tell of themselves."""

import copy
import html
import json
import pickle

import numpy as np
import pytest
from matplotlib.image import imread

import koopcore as kc

TIME = np.arange(600) / 100
PATTERNS = {5: np.array([1, 0.5j, -0.25, 0]), 13: np.array([0, 0.2, 0.9j, 1])}


def waves(repeat=1, noise=0.0, name="waves"):
    parts = (
        np.exp((2j * np.pi * hertz - 0.2) * TIME)[:, None] * np.tile(pattern, repeat)
        for hertz, pattern in PATTERNS.items()
    )
    samples = sum(parts).real + 3
    return kc.System(
        samples + noise * np.random.default_rng(0).normal(size=samples.shape), 100, name
    )


@pytest.mark.parametrize(
    ("repeat", "noise", "settings"),
    [
        (1, 0, {}),
        (200, 0, {"window": 2}),
        (1, 0, {"method": "koopstd-weighted", "taper": "hann"}),
        (1, 0, {"method": "dsa", "rank": 4, "hop": 3}),
        (1, 0, {"standardise": True}),
        (2, 0, {"pca": 4, "downsample": 2}),
        (1, 0.02, {}),
    ],
)
def test_shapes_are_the_planted_patterns(repeat, noise, settings):
    found = kc.spectrum(waves(repeat, noise), **settings)
    assert found.shapes.shape == (4 * repeat, len(found.eigenvalues))
    for hertz, pattern in PATTERNS.items():
        pattern = np.tile(pattern, repeat)
        for sign, truth in ((1, pattern), (-1, pattern.conj())):
            shape = found.shapes[:, np.abs(found.frequencies - sign * hertz).argmin()]
            assert shape == pytest.approx(truth / np.linalg.norm(truth), abs=noise or 1e-5)


def test_frames_hold_the_numbers_and_a_notebook_shows_names_as_text():
    result = kc.compare([waves(name="<b>a</b>"), waves(noise=0.1, name="b")])
    assert result.to_frame().loc["b", "<b>a</b>"] == result.distances[0, 1]
    assert result.spectra[0].to_frame()["frequency"].tolist() == list(result.spectra[0].frequencies)
    for each in (result, result.spectra[0]):
        assert "&lt;b&gt;a" in each._repr_html_()
        assert "<b>" not in each._repr_html_()


def test_a_notice_is_data_and_survives_the_cache(tmp_path):
    systems = [waves(noise=0.1, name=name) for name in "ab"]
    for _ in range(2):
        result = kc.compare(systems, hop=8, rank=80, cache=kc.Cache(tmp_path))
        notices = {notice.kind: notice for notice in result.warnings}
        assert notices["rank"].numbers["asked"] == 80
        assert notices["folded"].systems == ("a", "b")
    for same in (pickle.loads(pickle.dumps(notices["folded"])), copy.deepcopy(notices["folded"])):
        assert (same, same.remedy) == (notices["folded"], notices["folded"].remedy)
    mended = kc.compare(systems, **result.settings | notices["folded"].remedy.keywords)
    assert "folded" not in {notice.kind for notice in mended.warnings}


def test_a_method_that_fits_nothing_still_says_what_was_mended():
    dead = kc.System(np.c_[waves().samples, np.zeros(600)], 100, "dead")
    [notice] = kc.compare([waves(), dead], "power-spectrum").warnings
    assert (notice.kind, notice.systems) == ("constant", ("dead",))


def labelled():
    return [waves(noise=0.1 + n / 20, name=f"<b>{n}").replace(group=n // 4) for n in range(8)]


@pytest.mark.parametrize(
    "make",
    [
        lambda systems: kc.modes(systems[0]),
        lambda systems: kc.group_test(kc.compare(systems)),
        lambda systems: kc.sweep(systems, {"rank": [2, 4]}),
        kc.suggest_settings,
        lambda systems: kc.evidence.what_differs(kc.compare(systems)),
        kc.evidence.noise_floor,
        lambda systems: kc.evidence.distance_interval(*systems[:2], resamples=40),
        kc.evidence.surrogate_check,
        kc.evidence.confounds,
        lambda systems: kc.evidence.self_check(systems[0]),
    ],
)
def test_every_result_has_a_frame_and_a_display_and_survives_as_json(make):
    result = make(labelled())
    assert len(result.to_frame()) > 0
    assert html.escape(result.sentence) in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    finding = kc.Finding.of(result)
    assert kc.Finding.from_json(json.loads(json.dumps(finding.to_json()))) == finding


def test_figures_hold_the_results_numbers_and_print(tmp_path):
    result = kc.compare(labelled(), rank=6)
    [shown] = [trace for trace in kc.plot.heatmap(result).data if np.shape(trace["z"]) == (8, 8)]
    assert shown.z == pytest.approx(result.distances, abs=1e-6)
    spectrum = result.spectra[0]
    drawn = [x for trace in kc.plot.eigenvalues(spectrum).data for x in trace.x if x]
    assert np.abs(spectrum.eigenvalues.real[:, None] - drawn).min(axis=1).max() < 1e-6
    figures = [kc.plot.residuals(spectrum), kc.plot.mds(result), kc.plot.dendrogram(result)]
    figures += [kc.plot.sweep(kc.sweep(labelled(), {"rank": [2, 4], "hop": [1, 2]}))]
    for figure in figures:
        kc.plot.save(figure, tmp_path / "figure.png", 120)
        assert imread(tmp_path / "figure.png").shape[1] == pytest.approx(120 / 25.4 * 600, abs=1)
    with pytest.raises(kc.SettingsError, match="cannot be saved as 'gif'"):
        kc.plot.save(figures[0], tmp_path / "figure.gif")
