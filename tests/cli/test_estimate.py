import re
from operator import itemgetter
from pathlib import Path
from types import SimpleNamespace

import pytest

from ocrcli.cli.estimate import Estimate

PDF = Path("a.pdf")


def test_progress_moves_within_a_page(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("ocrcli.cli.estimate.time", SimpleNamespace(monotonic=lambda: now[0]))
    estimate = Estimate()
    estimate.files = 1
    estimate.open_file(pages=1)
    shares, lines = [], []
    for now[0], seen, tokens in [(0, 0, 0), (10, 0.5, 0), (20, 1, 1), (24, 1, 121), (90, 1, 5000)]:
        estimate.advance(PDF, 1, seen, tokens)
        shares.append(estimate.share_done)
        lines.append(estimate.describe() + estimate.time_left())
    assert shares == sorted(set(shares))
    assert shares[-1] < 1
    assert lines[1] == "0/1 pages, looking at page 1 (50%), about 34 s left"
    assert lines[3] == "0/1 pages, 121 tokens, 30 tokens/s, about 22 s left"


def test_files_not_yet_opened_count_as_average_ones():
    estimate = Estimate()
    estimate.files = 10
    estimate.open_file(pages=2)
    estimate.open_file(pages=4)
    estimate.finish(PDF, 1)
    assert estimate.describe() == "1/~30 pages"


def times_left(monkeypatch, pages, events):
    """Return the estimate at each second. An event is a time and a page's tokens, or None as it ends."""
    now, said, number = [0.0], {}, 1
    monkeypatch.setattr("ocrcli.cli.estimate.time", SimpleNamespace(monotonic=lambda: now[0]))
    estimate = Estimate()
    estimate.files = 1
    estimate.open_file(pages)
    for now[0], tokens in sorted([*events, *((t, -1) for t in range(int(events[-1][0])))], key=itemgetter(0)):
        if tokens is None:
            estimate.finish(PDF, number)
            number += 1
        elif tokens >= 0:
            estimate.advance(PDF, number, 1, tokens)
        elif match := re.search(r"about (?:(\d+) min )?(\d+) s", estimate.time_left()):
            said[now[0]] = 60 * int(match[1] or 0) + int(match[2])
    return said


QUICK = [(page, None) for page in range(1, 101)]


@pytest.mark.parametrize(
    "last",
    [
        [(160, None)] * 5,  # no news for a minute
        [(100 + 12 * page, None) for page in range(1, 6)],
        [*((100 + second, 30 * second) for second in range(1, 60)), *[(160, None)] * 5],
    ],
)
def test_a_few_seconds_are_not_promised_through_a_slow_last_minute(monkeypatch, last):
    said = times_left(monkeypatch, 105, QUICK + last)
    assert all(left > 10 for now, left in said.items() if 110 < now < 145)


def test_a_steady_run_counts_down(monkeypatch):
    said = times_left(monkeypatch, 100, QUICK)
    assert [said[now] for now in (10, 50, 95)] == [90, 50, 5]
