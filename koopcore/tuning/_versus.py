"""Words how two tuning runs differ."""

from koopcore._methods import defaults
from koopcore._settings import SETTINGS
from koopcore.tuning._axes import word
from koopcore.tuning._objectives import OBJECTIVES
from koopcore.tuning._result import Sweep


def difference(first: Sweep, second: Sweep, a: int, b: int) -> str:
    """Of their scores where these compare, and of the settings that they end with."""
    ends = [run.settings_of(run.best) if run.best else run.start for run in (first, second)]
    ends = [defaults(end["method"]) | end for end in ends]
    changes = [
        f"{name.replace('_', ' ')} {word(ends[0][name])} against {word(ends[1][name])}"
        for name in ("method", *SETTINGS)
        if ends[0][name] != ends[1][name]
    ]
    settings = f"Settings: {'; '.join(changes)}." if changes else "Their settings are the same."
    objective = OBJECTIVES[first.objective]
    if first.objective != second.objective:
        return f"The objectives differ, so the scores do not compare. {settings}"
    if (first.data, first.systems) != (second.data, second.systems):
        return f"The runs scored different systems, so the scores do not compare. {settings}"
    if first.held_out is not None and second.held_out is not None:
        what, scores = "Held out", [objective.text(first.held_out), objective.text(second.held_out)]
    elif first.best and second.best:
        what = "At its best cell"
        scores = [objective.text(cell.score or 0.0) for cell in (first.best, second.best)]
    else:
        what, scores = "By share of cells", [f"{run.share or 0:.0%}" for run in (first, second)]
    return f"{what}, run {a} gives {scores[0]} and run {b} gives {scores[1]}. {settings}"
