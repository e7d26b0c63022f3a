"""Brings the blocks' runs up to date with their text, once a document is assembled."""

from ocrcli.core.document import Page, Run
from ocrcli.core.runs import runs_of, styles_of

_MOST_EMPHASISED = 0.9  # of a page's characters. A style that more have is its own, and stresses nothing


def settle_styles(page: Page) -> None:
    prose = [block for block in page.blocks if not block.cells and block.type != "figure"]
    cells = [cell for block in page.blocks for cell in block.cells or ()]
    runs = [run for block in prose for run in block.runs or ()]
    runs += [run for cell in cells for run in cell.runs or ()]
    most = _MOST_EMPHASISED * sum(map(len, [*(b.content for b in prose), *(cell.text for cell in cells)]))
    for mark in ("bold", "italic"):
        if sum(len(run.text) for run in runs if getattr(run, mark)) > most:
            for run in runs:
                setattr(run, mark, None)
    for block in page.blocks:
        block.runs = _updated(block.content, block.runs)
    for cell in cells:
        cell.runs = _updated(cell.text, cell.runs)


def _updated(text: str, runs: list[Run] | None) -> list[Run] | None:
    return runs and runs_of(text, styles_of(text, runs))
