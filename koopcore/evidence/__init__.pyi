from ._association import Association as Association, association as association
from ._bootstrap import (
    RESAMPLES as RESAMPLES,
    Interval as Interval,
    distance_interval as distance_interval,
    interval_of as interval_of,
)
from ._channels import Channels as Channels
from ._confounds import Confound as Confound, Confounds as Confounds, confounds as confounds
from ._design import Design as Design
from ._differences import Differences as Differences, ModeDifference as ModeDifference
from ._differs import what_differs as what_differs
from ._floor import NoiseFloor as NoiseFloor, floor_of as floor_of, noise_floor as noise_floor
from ._grid import MOST_LEVELS as MOST_LEVELS, Grid as Grid, grid as grid
from ._group_test import group_test as group_test
from ._groups import (
    INDEPENDENT as INDEPENDENT,
    SHUFFLING as SHUFFLING,
    GroupTest as GroupTest,
)
from ._halves import halves as halves, mended as mended
from ._matching import (
    Fair as Fair,
    about_matching as about_matching,
    distinct as distinct,
    groups_less_copies as groups_less_copies,
    matched as matched,
)
from ._parts import Contrast as Contrast, Dispersion as Dispersion
from ._permanova import Shuffled as Shuffled, centred as centred, location as location
from ._refit import Refit as Refit
from ._selfcheck import (
    TOLERANCE as TOLERANCE,
    Check as Check,
    SelfCheck as SelfCheck,
    self_check as self_check,
)
from ._summary import quick_findings as quick_findings
from ._surrogates import (
    Surrogates as Surrogates,
    limits as limits,
    phase_randomised as phase_randomised,
    surrogate_check as surrogate_check,
    surrogates_of as surrogates_of,
)
from ._tracks import Track as Track, Tracks as Tracks, tracks as tracks
from ._words import (
    ALPHA as ALPHA,
    GROUP_TEST as GROUP_TEST,
    p_text as p_text,
    too_few as too_few,
)
