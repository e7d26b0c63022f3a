"""Character and word error rates against a transcript."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel, computed_field
from rapidfuzz.distance import Levenshtein

from ocrcli.converter import Document
from ocrcli.core.document import MARGIN_TYPES, Block
from ocrcli.evaluation.ground_truth import Transcript
from ocrcli.evaluation.normalise import comparable, markdown_text, words

_HINT = 64  # edits. rapidfuzz searches a band this wide and widens it as needed, so a good reading is quick
_DISTINCTIVE_LENGTH = 12  # characters. The body holds a page number by chance, but not a head this long


class Errors(BaseModel):
    edits: int
    length: int  # of the truth

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rate(self) -> float:
        return self.edits / max(self.length, 1)


class TextScore(BaseModel):
    characters: Errors
    words: Errors


def score_text(document: Document | None, transcript: Transcript) -> TextScore:
    """Return the errors against the transcript. A `document` of None could not be read, and is all wrong.

    Some transcripts include headers and footers, so the best of three scores counts: with all of them, with
    none, and with those that the transcript has.
    """
    truth = markdown_text(transcript.text) if transcript.markdown else transcript.text
    lines = {" ".join(line.split()) for line in truth.splitlines()}

    def is_in_truth(block: Block) -> bool:
        text = " ".join(block.content.split())
        return text in lines or (len(text) >= _DISTINCTIVE_LENGTH and any(text in line for line in lines))

    choices = (lambda _: True, lambda _: False, is_in_truth)
    readings = dict.fromkeys(_markdown(document, keep) if document else "" for keep in choices)
    pairs = (comparable(truth, markdown_text(reading)) for reading in readings)
    scores = (TextScore(characters=_errors(*pair), words=_errors(*map(words, pair))) for pair in pairs)
    return min(scores, key=lambda score: score.characters.edits)


def _markdown(document: Document, keep: Callable[[Block], bool]) -> str:
    """Return the document's Markdown, with those headers and footers that `keep` accepts."""
    pages = []
    for page in document.pages:
        # Headers first and footers last, wherever the model wrote them.
        ordered = sorted(page.blocks, key=lambda block: {"header": -1, "footer": 1}.get(block.type, 0))
        blocks = [
            block.model_copy(update={"type": "text"}) if block.type in MARGIN_TYPES and keep(block) else block
            for block in ordered
        ]
        pages.append(page.model_copy(update={"blocks": blocks}))
    return document.model_copy(update={"pages": pages}).to_markdown()


def _errors(truth: Sequence[str], reading: Sequence[str]) -> Errors:
    return Errors(edits=Levenshtein.distance(truth, reading, score_hint=_HINT), length=len(truth))
