"""The flip-flop and language studies, which need no torch."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import signal

from koopcore import DataError, ReadError
from koopcore.simulate import flip_flop
from koopstudies import _flip_flop, _flip_flop_networks, _language, _language_models
from koopstudies._outcome import NOT_REPRODUCED, REPRODUCED, UNDECIDED
from koopstudies._study import Context
from koopui.paths import APP_FOLDER, SAMPLES

CONTEXT = Context(SAMPLES)

WITHOUT_TORCH = """
import sys

class Missing:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] in ("torch", "transformers"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

sys.meta_path.insert(0, Missing())
from koopstudies import _flip_flop, _language
from koopstudies._study import Context
from koopui import cli, paths

context = Context(paths.SAMPLES)
print(_flip_flop.STUDY.run(context, networks=2, controls=0, trials=1, rank=2, window=2).scale)
print(_language.STUDY.run(context, prompts=3, seeds=1, rank=2, window=2, width=2).scale)
try:
    import koopcore.networks
except ImportError as error:
    print(error)
sys.exit(cli.main(["record", "flip-flop", "--out", sys.argv[1]]))
"""


def test_without_torch_the_studies_run_and_recording_says_what_to_install(tmp_path):
    command = [sys.executable, "-c", WITHOUT_TORCH, str(tmp_path)]
    done = subprocess.run(command, cwd=APP_FOLDER, capture_output=True, encoding="utf-8")
    assert done.returncode == 2, done.stderr
    assert "6 trained networks" in done.stdout
    assert "6 models" in done.stdout
    assert all('pip install ".[networks]"' in text for text in (done.stdout, done.stderr))
    assert "Traceback" not in done.stderr


def test_the_targets_of_both_tasks():
    inputs = np.array([1.0, 0, 0, -1, 0, -1, 1, 0]).reshape(1, -1, 1)
    assert flip_flop.targets(inputs).ravel().tolist() == [1, 1, 1, -1, -1, -1, 1, 1]
    fading = flip_flop.targets(inputs, flip_flop.FADING).ravel()
    np.testing.assert_allclose(fading[:4], [1, 0.8, 0.64, 0.512 - 1])


def test_the_shipped_networks_solve_their_tasks_on_new_trials():
    inputs = flip_flop.pulses(np.random.default_rng(2024), 8)
    for network in _flip_flop_networks.read(SAMPLES)[0]:
        outputs = flip_flop.outputs(network.weights, network.states(inputs))
        error = np.mean((outputs - flip_flop.targets(inputs, network.task)) ** 2)
        assert error > 0.5 if network.task == "untrained" else error < 0.005, network.name


def test_table_1s_row_is_the_studys_and_the_controls_separate():
    settings = _flip_flop.STUDY.resolve("quick", {"networks": 2, "trials": 2, "seed": 1})
    outcome, row = _flip_flop.compute(settings, CONTEXT), _flip_flop.scores(settings, CONTEXT)
    silhouettes, controls = outcome.tables[:2]
    np.testing.assert_allclose(
        silhouettes.columns["Rooted"], [score.rooted for score in row.values()], atol=0.01
    )
    default = controls.columns["Metric"].index("KoopSTD, weighted")
    assert controls.columns["Against untrained"][default] > 0.25  # on two trials
    assert {system.group for system in outcome.exhibits[1].systems} == set(flip_flop.TASKS)


def test_the_test_of_spread_holds_its_level_when_runs_share_prompts():
    """Two models of equal spread. A run lies near its prompt's place, which differs by model."""
    rng, p_values = np.random.default_rng(0), []
    for _ in range(400):
        runs = (rng.normal(size=(2, 20, 1)) + 0.1 * rng.normal(size=(2, 20, 5))).reshape(2, 100)
        pairs = [_language_models.by_prompt(np.abs(own[:, None] - own), 20) for own in runs]
        p_values.append(_language_models.trend(np.array(pairs), [1, 2]).p_value)
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.08


def test_the_jackknife_gives_a_t_test_when_prompts_add_up():
    from scipy import stats

    own = np.random.default_rng(0).normal(0.3, size=12)
    found = _language_models.across_prompts((own[:, None] + own) / 2)
    expected = stats.ttest_1samp(own, 0)
    assert found.p_value == pytest.approx(expected.pvalue)
    assert found.value + found.margin == pytest.approx(expected.confidence_interval().high)


def save_model(folder, name, parameters, variety, prompts=12, **more):
    """Runs of a noisy resonance whose frequency differs between prompts by up to `variety`."""
    rng = np.random.default_rng(parameters)
    poles = [
        [1, -1.96 * np.cos(1 + variety * step), 0.9604] for step in np.linspace(-1, 1, prompts)
    ]
    runs = [signal.lfilter([1], own, rng.normal(size=(90, 4)), axis=0) for own in poles]
    labels = {"group": name, "family": "toy", "parameters": parameters, "width": 4}
    np.savez(
        folder / f"{name}.npz", X=runs, prompts=list(map(str, range(prompts))), **labels, **more
    )


@pytest.mark.parametrize(
    ("small", "large", "verdict"),
    [(0.6, 0.05, REPRODUCED), (0.05, 0.6, NOT_REPRODUCED), (0.6, 0.6, UNDECIDED)],
)
def test_the_verdict_follows_a_planted_difference(tmp_path, small, large, verdict):
    save_model(tmp_path, "small", 1000, small)
    save_model(tmp_path, "large", 2000, large)
    outcome = _language.STUDY.run(CONTEXT, recording=str(tmp_path), rank=4)
    assert outcome.claims[0].verdict == verdict
    matrix = np.array(outcome.figures[1].charts[0].values)
    np.testing.assert_allclose(matrix.diagonal(), outcome.tables[0].columns["Spread"])


def test_a_model_stands_at_its_deepest_layer_and_the_others_are_shown(tmp_path):
    for layer, variety, prompts in ((2, 0.6, 6), (10, 0.05, 12)):
        (folder := tmp_path / f"layer {layer}").mkdir()
        save_model(folder, "deep", 2000, variety, prompts, layer=[layer] * prompts)
    save_model(tmp_path, "plain", 1000, 0.3)
    outcome = _language.STUDY.run(CONTEXT, recording=str(tmp_path), rank=4)
    models, layers = outcome.tables[0].columns, outcome.tables[-1].columns
    assert (layers["Layer"], layers["Prompts"]) == ([2, 10], [6, 10])
    early, late = layers["KoopSTD, weighted"]
    assert early > models["Spread"][0] > late == pytest.approx(models["Spread"][1])
    assert outcome.figures[-1].title == "Layer by layer"


def test_a_wrong_recording_names_the_command(tmp_path):
    def refused(study, error):
        with pytest.raises(error, match="koopscope record"):
            study.run(CONTEXT, recording=str(tmp_path))

    refused(_flip_flop.STUDY, ReadError)
    refused(_language.STUDY, DataError)
    save_model(tmp_path, "small", 1000, 0.1, prompts=2)
    save_model(tmp_path, "large", 2000, 0.1)
    refused(_language.STUDY, DataError)
    np.savez(tmp_path / flip_flop.FILE, other=[1])
    refused(_flip_flop.STUDY, ReadError)
    refused(_language.STUDY, ReadError)
