"""Takes an analysis out: as a project file, tables, figures, a report and a script."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
