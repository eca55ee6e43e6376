"""Every figure, once: a result in, a Plotly figure out. `save` sets any of them for print."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
