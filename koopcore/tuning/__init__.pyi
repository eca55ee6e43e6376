from ._ablation import (
    EMBEDDINGS as EMBEDDINGS,
    MOST_MAPPED as MOST_MAPPED,
    MOST_SPECTRA as MOST_SPECTRA,
    SELECTIONS as SELECTIONS,
    Grid as Grid,
    title as title,
)
from ._axes import (
    declared as declared,
    default_names as default_names,
    parse as parse,
    sweepable as sweepable,
    usual_values as usual_values,
    word as word,
)
from ._batch import Batch as Batch, Point as Point
from ._contest import (
    BASELINE as BASELINE,
    NOISE_LEVELS as NOISE_LEVELS,
    NoiseCurve as NoiseCurve,
    SideBySide as SideBySide,
)
from ._cost import duration as duration, remaining as remaining
from ._objectives import CLOSE as CLOSE, OBJECTIVES as OBJECTIVES, Objective as Objective
from ._pool import fingerprint as fingerprint, split as split, spread as spread
from ._record import (
    bearing_on as bearing_on,
    from_record as from_record,
    grid_of as grid_of,
)
from ._result import Cell as Cell, Sweep as Sweep
from ._scorer import Scorer as Scorer, default_objective as default_objective
from ._search import Span as Span, coarse_to_fine as coarse_to_fine
from ._suggest import (
    MOST_SYSTEMS as MOST_SYSTEMS,
    SUGGESTED as SUGGESTED,
    Suggestion as Suggestion,
    suggest as suggest,
    suggest_settings as suggest_settings,
)
from ._sweep import Sweeper as Sweeper, starting as starting, sweep as sweep
from ._tuned import Tuned as Tuned
from ._versus import difference as difference
