from ._ablation import (
    EMBEDDINGS as EMBEDDINGS,
    MOST_MAPPED as MOST_MAPPED,
    MOST_SPECTRA as MOST_SPECTRA,
    SELECTIONS as SELECTIONS,
    Grid as Grid,
    ablation as ablation,
    title as title,
)
from ._axes import (
    FRAMES as FRAMES,
    MOST_STEPS as MOST_STEPS,
    Point as Point,
    declared as declared,
    default_names as default_names,
    joined as joined,
    named as named,
    optional as optional,
    ordered as ordered,
    parse as parse,
    sweepable as sweepable,
    usual_values as usual_values,
    word as word,
)
from ._batch import CHANCE as CHANCE, HIGH as HIGH, LOW as LOW, Batch as Batch
from ._contest import (
    BASELINE as BASELINE,
    NOISE_LEVELS as NOISE_LEVELS,
    NoiseCurve as NoiseCurve,
)
from ._cost import duration as duration, remaining as remaining
from ._estimates import Estimate as Estimate, tuned as tuned
from ._objectives import CLOSE as CLOSE, OBJECTIVES as OBJECTIVES, Objective as Objective
from ._pool import fingerprint as fingerprint, split as split, spread as spread
from ._record import (
    bearing_on as bearing_on,
    from_record as from_record,
    grid_of as grid_of,
)
from ._result import Cell as Cell, Sweep as Sweep
from ._sample import Sample as Sample, sample_for as sample_for
from ._scorer import FOLDS as FOLDS, Scorer as Scorer, default_objective as default_objective
from ._search import Span as Span, coarse_to_fine as coarse_to_fine
from ._side_by_side import (
    SideBySide as SideBySide,
    compare_methods as compare_methods,
    entries as entries,
    entry_title as entry_title,
)
from ._suggest import (
    MOST_SYSTEMS as MOST_SYSTEMS,
    SUGGESTED as SUGGESTED,
    Suggestion as Suggestion,
    suggest as suggest,
    suggest_settings as suggest_settings,
)
from ._sweep import Sweeper as Sweeper, starting as starting, sweep as sweep
from ._tuned import Tuned as Tuned
from ._versus import changes as changes, difference as difference
