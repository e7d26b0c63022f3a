"""Scores readings against ground truth: a transcript by edit distance, or checks that pass or fail."""

from ocrcli.evaluation.check_files import read_checks
from ocrcli.evaluation.discovery import find_truth
from ocrcli.evaluation.error_rates import score_text
from ocrcli.evaluation.judging import score_checks
from ocrcli.evaluation.running import evaluate
from ocrcli.evaluation.scores import score_document, total
from ocrcli.evaluation.transcripts import Transcript, read_transcript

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
