"""The table of studies. A module is imported only when its study is wanted."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from koopcore import System, default_cache, unknown
from koopcore.typing import Progress, Settings
from koopstudies._outcome import Outcome
from koopstudies._study import Context, Study

STUDIES = {
    "lorenz": "koopstudies._lorenz",
    "decision": "koopstudies._decision",
    "flip-flop": "koopstudies._flip_flop",
    "table-1": "koopstudies._table_1",
    "fmri": "koopstudies._fmri",
    "language": "koopstudies._language",
    "motifs": "koopstudies._motifs",
    "ratio": "koopstudies._ratio",
    "curriculum": "koopstudies._curriculum",
    "mamba": "koopstudies._mamba",
}


def find(name: str) -> Study:
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    study: Study = import_module(STUDIES[name]).STUDY
    return study


def compute(
    name: str, settings: Settings, samples: Path, systems: Sequence[System], progress: Progress
) -> Outcome:
    """A run from plain values, which can be sent to another process."""
    context = Context(samples, progress, default_cache(keep_memory=True), systems=systems)
    return find(name).compute(settings, context)
