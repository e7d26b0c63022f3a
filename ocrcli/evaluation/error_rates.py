"""Character and word error rates against a transcript."""

from collections.abc import Callable

from pydantic import BaseModel, computed_field
from rapidfuzz.distance import Levenshtein

from ocrcli.checks.margins import FURNITURE
from ocrcli.document import Block, Document
from ocrcli.evaluation.normalising import comparable, words
from ocrcli.evaluation.transcripts import Transcript
from ocrcli.evaluation.unmarking import plain_text

# With a hint rapidfuzz searches a band that it widens as needed, so a good reading of a book is quick.
_HINT = 64
# A running head this long does not stand in the body by chance. A page number does.
_DISTINCTIVE = 12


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
    """None stands for a document that could not be read.

    Transcripts differ over headers and footers, so the best of three counts: with all of them, with none,
    and with those that the transcript has.
    """
    truth = plain_text(transcript.text) if transcript.markdown else transcript.text
    lines = {" ".join(line.split()) for line in truth.splitlines()}

    def is_in_truth(block: Block) -> bool:
        text = " ".join(block.content.split())
        return text in lines or (len(text) >= _DISTINCTIVE and any(text in line for line in lines))

    choices = (lambda _: True, lambda _: False, is_in_truth)
    readings = dict.fromkeys(_markdown(document, keep) if document else "" for keep in choices)
    scores = (_score(*comparable(truth, plain_text(reading))) for reading in readings)
    return min(scores, key=lambda score: score.characters.edits)


def _markdown(document: Document, keep: Callable[[Block], bool]) -> str:
    pages = []
    for page in document.pages:
        # Headers first and footers last, wherever the model wrote them.
        ordered = sorted(page.blocks, key=lambda block: {"header": -1, "footer": 1}.get(block.type, 0))
        blocks = [
            block.model_copy(update={"type": "text"}) if block.type in FURNITURE and keep(block) else block
            for block in ordered
        ]
        pages.append(page.model_copy(update={"blocks": blocks}))
    return document.model_copy(update={"pages": pages}).to_markdown()


def _score(truth: str, reading: str) -> TextScore:
    true_words = words(truth)
    return TextScore(
        characters=Errors(edits=Levenshtein.distance(truth, reading, score_hint=_HINT), length=len(truth)),
        words=Errors(
            edits=Levenshtein.distance(true_words, words(reading), score_hint=_HINT), length=len(true_words)
        ),
    )
