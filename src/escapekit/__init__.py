"""How animals escape: which way they flee and by what rule, from tracked video.

The public names are listed in `__init__.pyi` and imported on first use, so that start-up stays quick.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
