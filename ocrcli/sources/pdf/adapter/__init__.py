"""The only code that touches PyMuPDF's internals or its global state, which any release may change.

tests/sources/test_adapter.py holds other modules to the documented API, and checks each internal used here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pymupdf

# What PyMuPDF raises for a damaged file. A changed internal raises AttributeError or TypeError instead.
DAMAGE_ERRORS = (pymupdf.mupdf.FzErrorBase, RuntimeError, ValueError)

_MOST_CACHED_PIXELS = 16_000_000  # about 50 MB
_PIXELS_OF_ANY_PAGE = 200_000  # stands for its fonts, so that those are freed too
_cached_pixels: list[int] = []  # of each page since the cache was last emptied


def take_log() -> list[str]:
    """Return the warnings and errors that MuPDF has logged since the last call."""
    return pymupdf.TOOLS.mupdf_warnings(reset=True).splitlines()


def limit_cache(pixels: int) -> None:
    """Count a page's decoded images, and free MuPDF's cache before they pile up over a long document.

    It also holds fonts and colour conversions, which take longer to make again than a page does to draw.
    """
    _cached_pixels.append(max(pixels, _PIXELS_OF_ANY_PAGE))
    if sum(_cached_pixels) > _MOST_CACHED_PIXELS:
        _cached_pixels.clear()
        pymupdf.TOOLS.store_shrink(100)


@contextmanager
def callbacks(base: type, **handlers: Callable[..., int | None]) -> Iterator[Any]:
    """Yield a MuPDF device or filter with these handlers. On leaving, raise the first bug that one met.

    MuPDF would take a handler's exception for damage to the page, and carry on without that part.
    """
    target = type(base.__name__, (base,), {})()  # MuPDF calls back only into a subclass
    failures: list[Exception] = []

    def call(handler: Callable[..., int | None], context: object, *arguments: object) -> int | None:
        try:
            return handler(*arguments)
        except pymupdf.mupdf.FzErrorBase:
            raise
        except Exception as error:
            failures.append(error)
            return 0

    for name, handler in handlers.items():
        setattr(target, name, partial(call, handler))
        getattr(target, f"use_virtual_{name}")()
    yield target
    if failures:
        raise failures[0]
