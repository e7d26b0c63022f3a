"""Ground truth that is the text of a whole document."""

import re
from dataclasses import dataclass
from pathlib import Path

from ocrcli.errors import InputError

# It must open with a key, because a page may also begin with a rule.
_FRONT_MATTER = re.compile(
    r"\A\s*---[ \t]*\n(?:[ \t]*(?:#.*)?\n)*[\w\"' -]+:(?=\s)(?s:.*?)^(?:---|\.\.\.)[ \t]*$", re.MULTILINE
)


@dataclass(frozen=True)
class Transcript:
    text: str
    markdown: bool = False
    path: Path | None = None


def read_transcript(path: Path) -> Transcript:
    return Transcript(_FRONT_MATTER.sub("", read_utf8(path)), path.suffix.lower() != ".txt", path)


def read_utf8(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {InputError.from_os_error(error)}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path} line {line}: This is not UTF-8. Save the file as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path}: It holds zero bytes, which text does not. Save the file as UTF-8.")
    return text
