from . import evidence, simulate, tuning
from ._compare import Comparison, compare, spectrum
from ._errors import DataError, KoopscopeError, ReadError, ResourceError, SettingsError
from ._spectrum import Spectrum
from ._system import System
from .evidence import GroupTest, group_test
from .export import Project, open_project
from .io import ReadWarning, load
from .tuning import Suggestion, Sweep, suggest_settings, sweep

__all__ = [
    "Comparison",
    "DataError",
    "GroupTest",
    "KoopscopeError",
    "Project",
    "ReadError",
    "ReadWarning",
    "ResourceError",
    "SettingsError",
    "Spectrum",
    "Suggestion",
    "Sweep",
    "System",
    "compare",
    "evidence",
    "group_test",
    "load",
    "open_project",
    "simulate",
    "spectrum",
    "suggest_settings",
    "sweep",
    "tuning",
]
