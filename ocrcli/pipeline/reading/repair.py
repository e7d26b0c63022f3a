"""Reads again, from crops, each place where the checks find a problem. A new reading must fit better."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ocrcli.pipeline.checks.amount import Amount, InkScale
from ocrcli.pipeline.checks.checker import Checker
from ocrcli.pipeline.checks.coverage import Coverage, share_covered
from ocrcli.pipeline.checks.legibility import UNSURE
from ocrcli.pipeline.checks.readings import NOWHERE, STRUCTURED_TYPES, Reading, letters_in, merged
from ocrcli.pipeline.checks.scripts import lacking_script
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.from_model import readings_of
from ocrcli.pipeline.reading.picture_labels import label_queries, with_labels
from ocrcli.pipeline.reading.picture_tables import looks_like_table, read_as_table
from ocrcli.pipeline.reading.placing import inserted, rejoined, without_known, without_overlap
from ocrcli.pipeline.reading.queries import Query, Response, Steps
from ocrcli.sources.ink.cutting import box_of, crop_of, cut, lines_of
from ocrcli.sources.ink.runs import InkRun, letters_of

_MOST_CROPS, _RUNS_OF_A_PAGE = 20, 300  # so many crops are allowed for each ordinary page's worth of writing
_LINES_OF_A_CROP = 22
_LINES_OF_A_RETRY = 6  # much fewer give a model too little to go on
_ZOOM_OF_A_RETRY = 1.3
_MISREAD_LETTERS = 12  # a word or two that a second reading spells otherwise
_MOST_LABEL_SHARE = 0.2  # of a picture's area. More writing than this is text that the model mistook


def repair(context: PageContext, checker: Checker, readings: list[Reading]) -> Steps[list[Reading]]:
    """Return the page's readings, with each second reading that fits the page better than the first."""
    problems = [*checker.problems(readings)]
    one_each = {problem.reading or id(problem): problem for problem in problems if problem.runs}
    crops_left = _MOST_CROPS * (math.ceil(len(context.sheet.writing) / _RUNS_OF_A_PAGE) or 1)
    plans: list[tuple[Reading | None, list[Query]]] = []
    # Unread writing has the first call on the crops, and then the largest problems.
    for problem in sorted(one_each.values(), key=lambda p: (p.reading is not None, -p.letters)):
        old, runs = problem.reading, problem.runs
        if old and old.is_picture and looks_like_table(context, old):
            table = yield from read_as_table(context, old)
            readings = checker.better(readings, _replaced(readings, old, [table or old]))
            if old not in readings:
                continue
        if old and old.is_picture and share_covered(old.box, runs) < _MOST_LABEL_SHARE:
            if len(queries := label_queries(context, runs)) <= crops_left:
                crops_left -= len(queries)
                labelled = with_labels(old, (yield from context.ask(queries)))
                readings = checker.better(readings, _replaced(readings, old, [labelled]))
            continue
        task = old.blocks[0].type if old and len(old.blocks) == 1 and old.holds(*STRUCTURED_TYPES) else "text"
        if len(queries := _crop_queries(context, runs, task, _LINES_OF_A_CROP)) <= crops_left:
            crops_left -= len(queries)
            plans.append((old, queries))

    read = yield from _read_crops(context, checker, [query for _, own in plans for query in own], crops_left)
    results = [(old, [new for query in own for new in read[query]]) for old, own in plans]
    # If every block fits its own ink, then text that is found elsewhere too is printed twice on the page.
    boxes_are_off = any(problem.reading and not problem.reading.is_picture for problem in problems)
    if boxes_are_off:  # unread writing gets a second turn, as the block that had its text may be replaced
        results += [(old, new) for old, new in results if old is None]
    for old, new in results:
        if boxes_are_off:
            new = without_known(new, [reading for reading in readings if reading is not old])
        if old and not old.is_picture:
            new = without_overlap(new, old, readings)
        if new:
            readings = checker.better(readings, _proposal(context, readings, old, new))
    return readings


def _proposal(
    context: PageContext, readings: list[Reading], old: Reading | None, new: list[Reading]
) -> list[Reading]:
    """Return the page's readings with `new` in place of `old`, or as they are if that would lose text."""
    if old is None:
        return inserted(readings, new, context.sheet.image.size)
    if old.is_picture:
        return _replaced(readings, old, new)
    figures = [Reading(b.bbox, [b], parts=[NOWHERE]) for b in old.blocks if b.type == "figure"]
    proposed = _replaced(readings, old, [*rejoined(old, new), *figures])
    if _is_doubtful(old):
        return proposed
    # Text that the model was sure of may be the reading of ink that its box missed.
    kept = {letters_in(word) for reading in proposed for word in reading.text.split()}
    lost = sum(map(len, {*map(letters_in, old.text.split())} - kept))
    if lost <= _MISREAD_LETTERS:
        return proposed
    unread = sum(map(letters_of, Coverage(context.sheet.runs, proposed).unread()))
    return readings if lost <= unread else proposed


def _replaced(readings: list[Reading], old: Reading, new: Sequence[Reading]) -> list[Reading]:
    place = readings.index(old)
    return [*readings[:place], *new, *readings[place + 1 :]]


def _is_doubtful(reading: Reading) -> bool:
    return bool(reading.reply_problem) or reading.confidence < UNSURE


def _crop_queries(
    context: PageContext, runs: Sequence[InkRun], task: str, most_lines: int, zoom: float = 1
) -> list[Query]:
    """Return the queries that read these runs and no others. Only prose is cut into several crops."""
    queries, sheet = [], context.sheet
    for part in cut(runs, lambda part: task != "text" or len(lines_of(part)) <= most_lines):
        crop = partial(crop_of, sheet.image, part, [*set(sheet.writing).difference(part)])
        queries.append(context.crop_query(crop, task, box_of(part), part, zoom))
    return queries


def _read_crops(
    context: PageContext, checker: Checker, queries: list[Query], crops_left: int
) -> Steps[dict[Query, list[Reading]]]:
    """Return the best reading of each crop. One that fits its ink badly is tried again in smaller crops."""

    def read(asked: list[Query]) -> Steps[dict[Query, list[Reading]]]:
        responses = yield from context.ask(asked)
        return {response.query: _crop_reading(context, checker.scale, response) for response in responses}

    best = yield from read(queries)
    wrong_letters = {query: replace(checker, runs=query.runs).wrong_letters for query in queries}
    retries: dict[Query, list[Query]] = {}
    for query in queries:
        smaller = _crop_queries(context, query.runs, query.task, _LINES_OF_A_RETRY, _ZOOM_OF_A_RETRY)
        # One crop is worth a second try only where the zoom changes it, as it does on a tiled sheet.
        is_new = len(smaller) > 1 or (query.task == "text" and context.card.sheet_tile)
        if is_new and len(smaller) <= crops_left and wrong_letters[query](best[query]):
            retries[query] = smaller
            crops_left -= len(smaller)
    again = yield from read([retry for smaller in retries.values() for retry in smaller])
    for query, smaller in retries.items():
        second = [reading for retry in smaller for reading in again[retry]]
        best[query] = min(best[query], second, key=wrong_letters[query])
    return best


def _crop_reading(context: PageContext, scale: InkScale, response: Response) -> list[Reading]:
    """Return one reading for a whole crop, or none. A failure costs the page nothing, and leaves no doubt."""
    reply, runs, task = response.reply, response.query.runs, response.query.task
    if reply.error or not reply.stopped or reply.overruled:
        return []
    readings = readings_of(context, response)
    readings = [r for r in readings if letters_in(r.text) or (task == "formula" and r.text)]
    if not readings or lacking_script(merged(readings).text, context.card):
        return []
    ink, box = Amount.of_ink(runs), box_of(runs)
    while task == "text" and len(readings) > 1 and _last_is_surplus(readings, ink, scale):
        readings.pop()
    whole = merged(readings)
    if response.looped and scale.excess(whole, ink):
        return []
    if len(whole.blocks) == 1:
        whole.blocks[0].bbox = box
    # A loop that has been cut back to the ink is judged as any other reading is.
    return [Reading(box, whole.blocks, parts=[box_of(line) for line in lines_of(runs)])]


def _last_is_surplus(readings: list[Reading], ink: Amount, scale: InkScale) -> bool:
    """Return whether there is no ink for the last reading. A model tends to go on when its crop has ended."""
    whole, rest, last = merged(readings), merged(readings[:-1]), readings[-1]
    is_copy = letters_in(last.text) in letters_in(rest.text)
    fits_worse = scale.distance(whole, ink) > scale.distance(rest, ink)
    return fits_worse and (is_copy or _is_doubtful(last) or scale.excess(whole, ink) > 0)
