"""Corrects which of a page's regions are headings, and finds the title."""

from ocrcli.core.words import PageWords, usual_size
from ocrcli.layout.regions import Region

_TITLE_SIZE = 1.25  # times the body's type, at the least
_LARGE_ON_A_SLIDE, _LARGE_ON_PAPER = 1.1, 1.5  # times the body's type, which on a slide is itself large
_SMALLER = 0.92  # times another size of type: a step of one point at ordinary sizes


def correct_headings(regions: list[Region], page: PageWords) -> list[Region]:
    """Return the regions, which are in reading order, with their headings corrected."""
    if page.is_first:
        _find_title(regions, usual_size(word for region in regions for word in region.words))
    return regions


def describe_headings(region: Region, page: PageWords) -> None:
    """Record on a region's finished blocks what the levels of headings are later set from."""
    # A slide's title is taken for a header. If it proves not to be one, its size makes it a heading.
    if region.label == "header":
        large = usual_size(page.words) * (
            _LARGE_ON_A_SLIDE if page.size[0] > page.size[1] else _LARGE_ON_PAPER
        )
        if (size := usual_size(region.words)) > large:
            for block in region.blocks:
                block.type_size = round(size, 1)


def _find_title(regions: list[Region], body_size: float) -> None:
    """Label the first heading as the title if it is the largest. The model seldom tells the two apart."""
    headings = [region for region in regions if region.label == "paragraph_title"]
    if not headings or any(region.label == "doc_title" for region in regions):
        return
    size, *others = (usual_size(region.words) for region in headings)
    stands_out = size > _TITLE_SIZE * body_size and all(other < _SMALLER * size for other in others)
    if stands_out and not headings[0].words[0].text[0].isdecimal():
        headings[0].label = "doc_title"
