from . import flip_flop as flip_flop
from ._bifurcation import (
    BIFURCATION_SETTINGS as BIFURCATION_SETTINGS,
    Bifurcation as Bifurcation,
    bifurcation as bifurcation,
)
from ._catalogue import SIMULATORS as SIMULATORS, Simulator as Simulator, systems as systems
from ._common import NOISE as NOISE, SEED as SEED, observed as observed
from ._decision import (
    ATTRACTORS as ATTRACTORS,
    DECISION_SETTINGS as DECISION_SETTINGS,
    matched_sets as matched_sets,
)
from ._eigenfunction import Eigenfunction as Eigenfunction
from ._linear import linear as linear
from ._lorenz import (
    REGIME_SETTINGS as REGIME_SETTINGS,
    lorenz as lorenz,
    lorenz_regimes as lorenz_regimes,
)
from ._model import MOST_CHARACTERS as MOST_CHARACTERS
from ._typed import equations as equations
