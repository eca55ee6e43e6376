from . import (
    evidence as evidence,
    monitoring as monitoring,
    plot as plot,
    simulate as simulate,
    tuning as tuning,
)
from ._compare import compare as compare, gather as gather, spectrum as spectrum
from ._comparison import Comparison as Comparison
from ._distance import (
    Atoms as Atoms,
    between_spectra as between_spectra,
    pair_by_pair as pair_by_pair,
    transport_plan as transport_plan,
)
from ._errors import (
    Choice as Choice,
    DataError as DataError,
    KoopscopeError as KoopscopeError,
    Notice as Notice,
    ReadError as ReadError,
    ReadWarning as ReadWarning,
    ResourceError as ResourceError,
    SettingsError as SettingsError,
    listed as listed,
)
from ._grouping import (
    grouped as grouped,
    is_graded as is_graded,
    is_numeric as is_numeric,
    label_table as label_table,
)
from ._job import Job as Job
from ._mend import unpadded as unpadded
from ._methods import (
    DEFAULT_METHOD as DEFAULT_METHOD,
    METHODS as METHODS,
    QUESTIONS as QUESTIONS,
    Method as Method,
    applicable as applicable,
    carried_over as carried_over,
    defaults as defaults,
)
from ._modes import STEADY as STEADY, Modes as Modes, modes as modes
from ._plan import plan as plan
from ._prepare import check_values as check_values
from ._result import Call as Call, Finding as Finding, Result as Result
from ._runtime._cache import Cache as Cache, default_cache as default_cache, make_key as make_key
from ._runtime._extras import require_extra as require_extra
from ._runtime._parallel import count_jobs as count_jobs, runner as runner
from ._runtime._resources import (
    megabytes_from_environment as megabytes_from_environment,
    memory_bounds as memory_bounds,
    require_memory as require_memory,
)
from ._runtime._writing import require_writable as require_writable, write_files as write_files
from ._settings import (
    SETTINGS as SETTINGS,
    Setting as Setting,
    check_all as check_all,
    table as table,
    unknown as unknown,
)
from ._spectrum import Spectrum as Spectrum, decay_name as decay_name, is_unbiased as is_unbiased
from ._system import (
    SPIKES as SPIKES,
    System as System,
    spelled_alike as spelled_alike,
    unique_names as unique_names,
)
from ._times import Event as Event
from ._works import Work as Work
from .evidence import (
    Association as Association,
    GroupTest as GroupTest,
    association as association,
    group_test as group_test,
)
from .export import Project as Project, open_project as open_project
from .io import load as load
from .monitoring import (
    Classification as Classification,
    KoopmanClassifier as KoopmanClassifier,
    Timeline as Timeline,
    classify as classify,
    timeline as timeline,
)
from .tuning import (
    Suggestion as Suggestion,
    Sweep as Sweep,
    ablation as ablation,
    compare_methods as compare_methods,
    suggest_settings as suggest_settings,
    sweep as sweep,
)
