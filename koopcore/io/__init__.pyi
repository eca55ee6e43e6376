from ._channels import channel_items as channel_items, channel_list as channel_list
from ._collection import Collection as Collection
from ._corrections import CORRECTIONS as CORRECTIONS
from ._epochs import (
    epoch_spans as epoch_spans,
    spans_text as spans_text,
    usual_length as usual_length,
)
from ._files._recognise import is_recording as is_recording
from ._gaps import WAYS_TO_MEND as WAYS_TO_MEND
from ._load import (
    READERS as READERS,
    doubts as doubts,
    load as load,
    read as read,
    read_all as read_all,
)
from ._marks import Mark as Mark
from ._naming import (
    Piece as Piece,
    Values as Values,
    guess as guess,
    joined as joined,
    pieces as pieces,
)
from ._objects import from_object as from_object
from ._parts import LABEL as LABEL, Part as Part, Row as Row
from ._reading import (
    Packed as Packed,
    Reading as Reading,
    Source as Source,
    Stretch as Stretch,
    natural_order as natural_order,
)
from ._shaping import all_one as all_one, reshaped as reshaped
from ._sources import (
    expand_all as expand_all,
    files_in as files_in,
    find_sources as find_sources,
    gather_sources as gather_sources,
)
from ._together import settled as settled
