"""How two tuning runs, or two choices of settings, differ."""

from koopcore._methods import applicable, defaults
from koopcore._settings import SETTINGS
from koopcore.tuning._axes import word
from koopcore.tuning._objectives import OBJECTIVES
from koopcore.tuning._result import Sweep
from koopcore.typing import Settings


def changes(first: Settings, second: Settings) -> dict[str, tuple[str, str]]:
    """Each setting that differs, with its two values as words, or "" where it has no effect."""
    ends = [defaults(end["method"]) | dict(end) for end in (first, second)]
    active = [{"method", *applicable(end["method"], end)} for end in ends]
    found = {}
    for name in ("method", *SETTINGS):
        a, b = (word(end[name]) * (name in own) for end, own in zip(ends, active, strict=True))
        if a != b and ((a and b) or SETTINGS[name].slider):
            found[name] = a, b
    return found


def difference(first: Sweep, second: Sweep, a: int, b: int) -> str:
    """Of their scores where these compare, and of the settings that they end with."""
    ends = [run.settings_of(run.best) if run.best else run.start for run in (first, second)]
    words = [
        f"{name.replace('_', ' ')} {a or 'none'} against {b or 'none'}"
        for name, (a, b) in changes(*ends).items()
    ]
    settings = f"Settings: {'; '.join(words)}." if words else "Their settings are the same."
    objective = OBJECTIVES[first.objective]
    if first.objective != second.objective:
        return f"The objectives differ, so the scores do not compare. {settings}"
    if len({(run.data, run.systems, run.sample) for run in (first, second)}) > 1:
        return f"The runs scored different systems, so the scores do not compare. {settings}"
    if first.held_out is not None and second.held_out is not None:
        what, scores = "Held out", [objective.text(first.held_out), objective.text(second.held_out)]
    elif first.best and second.best:
        what = "At its best cell"
        scores = [objective.text(cell.score or 0.0) for cell in (first.best, second.best)]
    else:
        what, scores = "By share of cells", [f"{run.share or 0:.0%}" for run in (first, second)]
    return f"{what}, run {a} gives {scores[0]} and run {b} gives {scores[1]}. {settings}"
