"""Opens a file in this process."""

from contextlib import closing
from pathlib import Path

from ocrcli.sources.open_file import open_source


def pictures(path, password=None):
    with closing(open_source(Path(path), password, dpi=200)) as source:
        return [source.render(number) for number in range(1, source.page_count + 1)]
