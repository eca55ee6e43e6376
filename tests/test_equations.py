"""Typed equations: how they are read, and what they give, against closed forms."""

import builtins
import contextlib

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from numpy.testing import assert_allclose

from koopcore import KoopscopeError, plot, simulate
from koopui.lessons.examples import EXAMPLES

HOPF = EXAMPLES["Hopf bifurcation"]["text"]
TIMES = np.arange(8) * 0.25


def orbit(text, **more):
    return simulate.equations(text).run(**{"trials": 1, "duration": 2} | more)[0].trials[0]


@pytest.fixture(scope="module")
def hopf():
    return simulate.bifurcation(HOPF, values=11)


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("2a", 6),
        ("ab + 2 a b", 18),
        ("−a^2", -9),
        ("a²b − b⁻¹", 17.5),
        ("b^a^2", 512),
        ("b**-a", 0.125),
        ("a/b*a - a/b/b", 3.75),
        ("a(b + 1)[a - 1]", 18),
        ("a·b × 2 ÷ 4", 3),
        ("a - -b * -1", 1),
        ("2e-1 + .5 + 2e", 0.7 + 2 * np.e),
        ("e^(-a) b", 2 * np.exp(-3)),
        ("μ + mu + µa + λ₁", 2.5 + 7),
        ("sin(π/6) + |b − a| + √(8b) + max(a, b)", 8.5),
        ("c  # a comment", 5),
    ],
)
def test_a_formula_has_its_value(formula, value):
    text = f"x' = {formula}\nc = a + b; a = 3, b = 4/2, μ = 0.5, lambda1 = 7, x(0) = 0"
    assert_allclose(orbit(text)[:, 0], value * TIMES, rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "x' = v; v' = -4x; v(0) = 0",
        "dx/dt = θ\ndθ/dt = -4x(t)\ntheta(0) = 0",
        "ẋ = y, 0.25 ẏ = −x, y(0) = 0",
        "x'' + 4x = 0; x'(0) = 0",
        "d²x/dt² = -4x + 0 dx/dt; x′(0) = 0",
        "ẍ = -4cos(2t); ẋ(0) = 0",
    ],
)
def test_each_way_to_write_an_oscillator(text):
    assert_allclose(orbit(f"{text}\nx(0) = 1")[:, 0], np.cos(2 * TIMES), atol=1e-5)


def test_the_equations_are_shown_as_they_were_read():
    shown = simulate.equations("x' = -(x - 1)^2 μ/(2 + x) - (x + 1); μ = 1").equation
    assert r"\dot{x} &= -\frac{{(x - 1)}^{2}\,\mu }{2 + x} - (x + 1)" in shown


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no differential equation"),
        ("x' = -k x", "k has no value"),
        ("x' = 1\ny' = (x", "Line 2: A “\\)” is missing"),
        ("x' = 1/2x", "Add brackets"),
        ("x' = e^2x", "could be exp"),
        ("x' = abc; a = 1; bc = 1; ab = 1; c = 1", "could be"),
        ("x' = sin x", "needs brackets"),
        ("x' = -x(t - 1)", "delay"),
        ("x' = -x; x = 1", r"write x\(0\)"),
        ("x'^2 = x", "no more"),
        ("x' = noise^2", "no more"),
        ("x' = a; a = b; b = a + x", "defined by itself"),
        ("x' = a + b; a = 0 .. 1; b = 0 to 1", "both have a range"),
        ("x' = -x; dt = 0.1", "is a setting"),
        ("x' = a; a = 9^9^9^9", "not a number between"),
        ("x' = __import__('os').getcwd()", "Line 1"),
        ("x' = x.real", "Line 1"),
        ("x' = " + "(" * 50 + "x" + ")" * 50, "nested"),
        ("x' = " + "x+" * 150 + "x", "limit is 200"),
        ("x' = x" + " " * 2000, "limit is 2,000"),
        (";".join(f"x{i}' = 1" for i in range(13)), "limit is 12"),
        ("x' = x^2; x(0) = 1", "blows up: x passes .* after 1 s"),
        ("x' = log(x); x(0) = -1", "no value at x = -1"),
        ("x' = x^2 + noise; x(0) = 9", "blows up"),
        ("x' = -sign(x); x(0) = 1", "too long: it had reached 1 s"),
    ],
    ids=lambda own: own[:20],
)
def test_what_cannot_be_solved_is_explained(text, words):
    with pytest.raises(KoopscopeError, match=words):
        orbit(text)


PIECES = [*"xyat+-*/^()=',;.|²μ√ \n019", "x' =", "sin(", "max(", "noise", "..", "x(0)", "dx/dt"]


@settings(max_examples=150)
@given(strategies.lists(strategies.sampled_from(PIECES) | strategies.characters(), max_size=9))
def test_any_text_is_read_or_refused(pieces):
    for head in ("", "x' = ", "x' = a\na = "):
        with contextlib.suppress(KoopscopeError):
            assert "aligned" in simulate.equations(head + "".join(pieces)).equation


def test_no_text_reaches_python(monkeypatch):
    expected = orbit(HOPF)
    for name in ("eval", "exec", "compile"):
        monkeypatch.delattr(builtins, name)
    found = orbit(HOPF)
    monkeypatch.undo()
    assert np.array_equal(found, expected)


def test_a_stiff_equation_is_solved():
    assert_allclose(orbit("x' = -1e6 (x - cos(t)); x(0) = 1")[:, 0], np.cos(TIMES), atol=1e-5)


def test_noise_is_itos_and_another_in_each_equation():
    text = "x' = -2x + 0.6 noise; y' = -2y + 0.6 noise; z' = 0.5 z noise; x(0)=0, y(0)=0, z(0)=1"
    [system] = simulate.equations(text).run(trials=1000, duration=2)
    x, y, z = np.array(system.trials)[:, -1].T
    assert_allclose(np.cov(x, y), 0.6**2 / 4 * np.eye(2), atol=0.012)
    assert np.log(z).mean() == pytest.approx(-(0.5**2) / 2 * 1.75, abs=0.07)


def test_the_hopf_pair_reaches_the_circle_and_stays(hopf):
    away = np.abs(hopf.values) > 0.1  # at 0 the orbits fade as a power of time
    true = np.exp((np.minimum(hopf.values, 0) + 2j) * 0.25)
    assert_allclose(hopf.leading[away], true[away], atol=2e-3)
    assert "reaches the unit circle, to within 0.005, between μ = 0.0 and μ = 0.2" in hopf.sentence
    assert hopf.distances[0] == 0 < hopf.distances[3] < hopf.distances[-1]
    assert_allclose(np.hypot(*hopf.orbits[-1, :, -1].T), np.sqrt(0.8), atol=1e-5)
    assert_allclose(hopf.to_frame()["frequency"], 1 / np.pi, atol=2e-3)
    assert not hopf.warnings


def test_the_phase_round_a_hopf_cycle_is_the_angle(hopf):
    states = hopf.orbits[-1].reshape(-1, 2)
    turned = hopf.eigenfunction(-1)(states) / (states @ [1, 1j])
    assert np.quantile(np.abs(np.angle(turned / turned.mean())), 0.99) < 0.05


@pytest.mark.parametrize(
    "matrix", [[[-0.3, -2], [1, 0]], [[0, -2], [1, 0]], [[-0.2, -2, 1], [1, 0, 0], [0.3, 0, -0.5]]]
)
def test_a_linear_systems_eigenfunction_is_its_left_eigenvector(matrix):
    rows = (
        " + ".join(f"{a} {name}" for a, name in zip(row, "xyz", strict=False)) for row in matrix
    )
    found = simulate.bifurcation(";".join(f"{n}' = {r}" for n, r in zip("xyz", rows, strict=False)))
    rates, vectors = np.linalg.eig(np.transpose(matrix))
    states = np.random.default_rng(0).uniform(-1, 1, (50, len(matrix)))
    for own in np.flatnonzero(rates.imag >= 0):
        misses = np.abs(found.modes(0) - np.exp(0.25 * rates[own]))
        assert misses.min() < 1e-4
        function = found.eigenfunction(0, int(misses.argmin()))
        ratios = function(states) / (states @ vectors[:, own])
        assert_allclose(ratios, ratios.mean(), rtol=1e-2)
        assert function.residual < 1e-4


def test_motion_too_fast_for_the_step_is_noticed_and_sizes_are_limited():
    assert simulate.bifurcation("x'' = -400x", duration=8, trials=2).warnings[0].kind == "folded"
    with pytest.raises(KoopscopeError, match="limit is 1,000,000"):
        simulate.bifurcation(HOPF, duration=1e5)


def test_each_frame_shows_its_own_value_and_the_figure_prints(hopf):
    figure = plot.bifurcation(hopf)
    assert [step.label for step in figure.layout.sliders[0].steps] == list(hopf.comparison.groups)
    for frame, spectrum, distance in zip(
        figure.frames, hopf.comparison.spectra, hopf.distances, strict=True
    ):
        *_, values, _, here = frame.data
        assert_allclose(values.x + 1j * values.y, spectrum.eigenvalues, atol=1e-6)
        assert_allclose(here.y, [distance], atol=1e-6)
    dots = figure.frames[-1].data[1]
    phases = np.angle(hopf.eigenfunction(-1)(np.c_[dots.x, dots.y]))
    assert_allclose(np.exp(1j * np.radians(dots.marker.color)), np.exp(1j * phases), atol=0.02)
    assert plot.render(figure, "png", dots_per_inch=40).startswith(b"\x89PNG")


@pytest.mark.parametrize("name", list(EXAMPLES)[1:])
def test_an_example_runs(name):
    found = simulate.bifurcation(**EXAMPLES[name] | {"values": 2, "trials": 1})
    assert found.distances[1] > 0.02
    assert not found.warnings
    assert len(plot.bifurcation(found, "size").frames) == 2
