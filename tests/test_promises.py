"""What version 0.1.0 documented still holds. Its code made the fixture: never rewrite it."""

import inspect
import json
import pkgutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from networks_extra import library
from streamlit.testing.v1 import AppTest

import koopcore
from koopui import cli
from koopui.lessons.catalogue import LESSONS
from koopui.paths import APP_FOLDER, SAMPLES
from koopui.samples import SAMPLE_SETS
from koopui.shell import PAGES

RELEASED = json.loads((Path(__file__).parent / "fixtures/released_interface.json").read_bytes())


def find(name):
    if name.startswith("koopcore.networks"):
        library("torch")
    return pkgutil.resolve_name(name)


@cache
def recordings(sample):
    by_name = {system.name: system for system in koopcore.load(SAMPLES / sample)}
    return [by_name[name] for name in RELEASED["samples"][sample]["systems"]]


@pytest.mark.parametrize(
    ("sample", "method"),
    [(sample, m) for sample, held in RELEASED["samples"].items() for m in held["distances"]],
)
def test_a_released_method_keeps_its_distances(sample, method):
    distances = koopcore.compare(systems=recordings(sample), method=method).distances
    expected = RELEASED["samples"][sample]["distances"][method]
    # DSA's alignment is an iterative search, which magnifies rounding.
    tolerance = 1e-2 if method == "dsa" else 1e-5
    np.testing.assert_allclose(distances[np.triu_indices_from(distances, 1)], expected, tolerance)


@pytest.mark.parametrize("name", RELEASED["arguments"])
def test_arguments_keep_their_names_and_order(name):
    promised = RELEASED["arguments"][name].split()
    signature = inspect.signature(find(name))
    named = [
        parameter.name
        for parameter in signature.parameters.values()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    ]
    assert [argument for argument in named if argument in promised] == promised
    required = {n for n in named if signature.parameters[n].default is inspect.Parameter.empty}
    assert required <= {"self", *promised}


@pytest.mark.parametrize("name", RELEASED["attributes"])
def test_results_keep_their_attributes(name):
    kind = find(name)
    declared = [inspect.get_annotations(base) for base in kind.__mro__]
    assert set(RELEASED["attributes"][name].split()) <= set(dir(kind)).union(*declared)


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_commands_keep_their_flags(command, capsys):
    words = command.split()[1:]
    if words[:1] == ["record"]:
        library("torch")
    with pytest.raises(SystemExit, match="0"):
        cli.main([*words, "--help"])
    shown = capsys.readouterr().out.replace(",", " ").split()
    assert set(RELEASED["flags"][command].split()) <= set(shown)


def test_pages_keep_their_addresses():
    """Streamlit serves pages/NAME.py at /NAME."""
    names = ("Data", "Spectrum", "Compare", "Tune", "Ablation", "Evidence", "Studies", "Learn")
    scripts = {"app.py", *(f"pages/{name}.py" for name in (*names, "Export"))}
    assert scripts <= {script for script, _ in PAGES.values()}
    assert all((APP_FOLDER / script).is_file() for script in scripts)


def follow(script, **query):
    app = AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=120)
    app.switch_page(script).query_params.update(query)
    assert not app.run().exception
    return app.session_state


def test_a_link_carries_the_sample_the_method_and_the_settings():
    state = follow("pages/Data.py", data="linear", method="koopstd", window="8", detrend="True")
    session = state["session"]
    assert (session.data, session.method) == ("linear", "koopstd")
    assert session.chosen == {"window": 8, "detrend": True}
    assert {"watch", "lorenz", "linear", "bifurcation"} <= SAMPLE_SETS.keys()


def test_a_link_carries_the_study():
    assert follow("pages/Studies.py", study="ratio")["study"] == "ratio"


def test_a_link_carries_the_lesson_and_its_sliders():
    query = {"lesson": "aliasing", "aliasing.window": "64", "aliasing.hop": "9"}
    state = follow("pages/Learn.py", **query)
    assert (state["aliasing.window"], state["aliasing.hop"]) == (64, 9)
    for lesson, sliders in RELEASED["sliders"].items():
        assert set(sliders.split()) <= LESSONS[lesson].sliders.keys()
