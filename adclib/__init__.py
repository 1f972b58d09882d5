"""A study of automatic document classification: SMART, TD-BERT, and what improves on them.

The public names are listed in __init__.pyi. Each is imported at its first use, as all of them
together take seconds.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
