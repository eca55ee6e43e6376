from ._analysis import Analysis as Analysis
from ._archive import SUFFIX as SUFFIX
from ._csv import (
    RESULT_FILES as RESULT_FILES,
    cells_csv as cells_csv,
    comparison_files as comparison_files,
    csv_text as csv_text,
    distances_csv as distances_csv,
    encoded as encoded,
)
from ._figures import pictures as pictures
from ._project import (
    PROJECT_FILE as PROJECT_FILE,
    Project as Project,
    exported_names as exported_names,
    open_project as open_project,
    read_project as read_project,
)
from ._tables import TABLES as TABLES
from ._work import WorkFolder as WorkFolder
