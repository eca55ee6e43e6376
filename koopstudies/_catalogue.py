"""The table of studies. A module is imported only when its study is wanted."""

from importlib import import_module

from koopcore import unknown
from koopstudies._study import Study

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
