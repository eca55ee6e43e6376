from ._analysis import Analysis as Analysis
from ._archive import SUFFIX as SUFFIX
from ._project import (
    PROJECT_FILE as PROJECT_FILE,
    Project as Project,
    exported_names as exported_names,
    open_project as open_project,
    read_project as read_project,
)
from ._tables import TABLES as TABLES
from ._wording import methods_paragraph as methods_paragraph
