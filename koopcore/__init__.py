"""Compare dynamical systems by their Koopman spectra.

The names in `__all__` here and in the subpackages `evidence`, `networks`, `simulate` and `tuning`
are public. All else is internal. `__init__.pyi` lists the names, and each loads on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
