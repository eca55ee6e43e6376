"""Compare dynamical systems by their Koopman spectra.

Each package's `__init__.pyi` lists the names that other packages may import, and each name loads on
first use. Those that the manual shows are promised to stay.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
