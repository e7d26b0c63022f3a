"""`ocr eval`: scores documents against a transcript by edit distance, or against checks that pass or fail."""

from ocrcli.evaluation.checks import score_checks
from ocrcli.evaluation.error_rates import score_text
from ocrcli.evaluation.ground_truth import Transcript, find_truth, read_checks, read_transcript
from ocrcli.evaluation.scores import evaluate, score_document, total

__all__ = [
    "Transcript",
    "evaluate",
    "find_truth",
    "read_checks",
    "read_transcript",
    "score_checks",
    "score_document",
    "score_text",
    "total",
]
