from ._inspect import (
    Inspection as Inspection,
    Mode as Mode,
    Spectrogram as Spectrogram,
    affected as affected,
    prepared_system as prepared_system,
)
from ._layout import (
    Layout as Layout,
    branches as branches,
    leaf_order as leaf_order,
    mds as mds,
    tree as tree,
)
from ._pair import (
    Moves as Moves,
    Separation as Separation,
    moves as moves,
    separation as separation,
)
from ._scores import (
    Coded as Coded,
    Labels as Labels,
    extreme_pairs as extreme_pairs,
    nearest_neighbours as nearest_neighbours,
    silhouettes as silhouettes,
    within_and_between as within_and_between,
)
