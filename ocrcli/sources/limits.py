"""How large a file may be, and how large a page's picture gets. docs/usage.md states the same figures."""

import math

from ocrcli.core.errors import InputError

MOST_PAGES = 100_000  # a file that claims more is likely to be damaged
MOST_IMAGE_PIXELS = 300_000_000  # phones make 200 megapixels
MOST_BILEVEL_PIXELS = 1_200_000_000  # for a black-and-white image in a PDF. A0 at 600 dpi has 558 million
MOST_PICTURE_PIXELS = 24_000_000  # 72 MB in RGB
LONGEST_PICTURE_SIDE = 65_000  # pixels, just under what a JPEG can hold


def largest_zoom(width: float, height: float) -> float:
    """Return the most that a page of this size may be scaled by to make its picture."""
    return min(math.sqrt(MOST_PICTURE_PIXELS / (width * height)), LONGEST_PICTURE_SIDE / max(width, height))


def check_page_count(count: int) -> None:
    if count > MOST_PAGES:
        raise InputError(f"The file is over the limit of {MOST_PAGES:,} pages. Split it into smaller files.")


def check_embedded_image(width: int, height: int, is_bilevel: bool) -> None:
    limit = MOST_BILEVEL_PIXELS if is_bilevel else MOST_IMAGE_PIXELS
    if width * height > limit:
        raise InputError(
            f"an image of {width:,} x {height:,} pixels on the page is over the limit of "
            f"{limit // 10**6:,} megapixels; scan or export the page at a lower resolution"
        )
