from pathlib import Path
from types import SimpleNamespace

from ocrcli.cli.progress import Estimate

PDF = Path("a.pdf")


def test_progress_moves_within_a_page(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("ocrcli.cli.progress.time", SimpleNamespace(monotonic=lambda: now[0]))
    estimate = Estimate()
    estimate.files = 1
    estimate.open_file(pages=1)
    shares, lines = [], []
    for now[0], seen, tokens in [(0, 0, 0), (10, 0.5, 0), (20, 1, 1), (24, 1, 121), (90, 1, 5000)]:
        estimate.advance(PDF, 1, seen, tokens)
        shares.append(estimate.share_done)
        lines.append(estimate.describe())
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
