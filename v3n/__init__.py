"""Emulators for the fields of climate and ice-sheet models.

The public names are listed in __init__.pyi. They load on first use, so that commands start at once.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
