"""A model's boxes may be a line or two off, so that only the sum of neighbouring blocks can be checked."""

from collections.abc import Callable, Sequence

from ocrcli.checks.claims import Claim
from ocrcli.document import Box
from ocrcli.geometry import union

_PROSE = ("text", "list_item", "caption", "footnote")


def runs_on(before: str, after: str) -> bool:
    return after[:1].islower() and not before.rstrip("\"')\u201d").endswith((".", "!", "?", ":"))


def adjoins(first: Claim, second: Claim, line: float) -> bool:
    """Both are a model's prose: one under the other, or short pieces side by side as a table's cells are."""
    a, b = first.parts[-1], second.parts[0]
    is_short = max(a[3] - a[1], b[3] - b[1]) < 4 * line
    is_beside = is_short and min(a[3], b[3]) >= max(a[1], b[1]) and -line < b[0] - a[2] < 10 * line
    return _are_prose(first, second) and (is_beside or _is_stacked(a, b, line))


def _are_prose(*claims: Claim) -> bool:
    blocks = (block for claim in claims for block in claim.blocks)
    return all(b.type in _PROSE and b.source == "model" for b in blocks) and not any(
        c.is_final for c in claims
    )


def _is_stacked(above: Box, below: Box, line: float) -> bool:
    shared = min(above[2], below[2]) - max(above[0], below[0])
    narrower = min(above[2] - above[0], below[2] - below[0])
    return shared > 0.5 * narrower and -2 * line < below[1] - above[3] < line


def merged(claims: Sequence[Claim]) -> Claim:
    parts = [part for claim in claims for part in claim.parts]
    blocks = [block for claim in claims for block in claim.blocks]
    trouble = next((claim.trouble for claim in claims if claim.trouble), None)
    return Claim(union(parts), blocks, trouble, parts=parts)


def chained(claims: Sequence[Claim], belong_together: Callable[[Claim, Claim], bool]) -> list[Claim]:
    """With each series of neighbours that belong together made one."""
    chains: list[list[Claim]] = []
    for claim in claims:
        if not (chains and belong_together(chains[-1][-1], claim)):
            chains.append([])
        chains[-1].append(claim)
    return [merged(chain) if len(chain) > 1 else chain[0] for chain in chains]


def as_passages(claims: Sequence[Claim], line: float) -> list[Claim]:
    def continues(a: Claim, b: Claim) -> bool:
        is_next = _are_prose(a, b) and _is_stacked(a.parts[-1], b.parts[0], line)
        return is_next and runs_on(a.blocks[-1].content, b.blocks[0].content)

    return chained(claims, continues)
