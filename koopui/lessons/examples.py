"""Equations to start from, each with the settings that suit its time scale."""

from typing import Any

EXAMPLES: dict[str, dict[str, Any]] = {
    "Hopf bifurcation": {
        "text": "x' = μx − ωy − x(x² + y²)\ny' = ωx + μy − y(x² + y²)\nω = 2\nμ = −1.2 .. 0.8"
    },
    "Van der Pol, with kicks": {
        "text": "x'' = μ(1 − x²)x' − x + 0.05 noise\nμ = −1 .. 1\n"
        "x(0) = −0.5 .. 0.5\nx'(0) = −0.5 .. 0.5",
        "dt": 0.5,
        "duration": 60.0,
    },
    "Damped spring": {"text": "x'' + c x' + 4x = 0\nc = 0 .. 2"},
    "FitzHugh–Nagumo neuron": {
        "text": "dv/dt = v − v³/3 − w + I\nτ dw/dt = v + a − b w\n"
        "a = 0.7, b = 0.8, τ = 12.5\nI = 0.15 .. 0.55",
        "dt": 2.0,
        "duration": 200.0,
        "trials": 5,
    },
    "Lorenz": {
        "text": "x' = σ(y − x)\ny' = x(ρ − z) − y\nz' = xy − βz\nσ = 10, β = 8/3\nρ = 10 .. 30\n"
        "x(0) = 4 .. 8, y(0) = 4 .. 8, z(0) = 15 .. 25",
        "dt": 0.05,
        "duration": 15.0,
        "trials": 3,
    },
}
