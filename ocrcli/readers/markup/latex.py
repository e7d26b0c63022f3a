"""Makes a model's LaTeX into something that a renderer accepts."""

import re
from itertools import groupby

_DELIMITED = re.compile(r"(\$\$?)([^$]+)\1")
_ENVIRONMENT = re.compile(r"\\begin\s*\{.*\\end\s*\{|\\substack\s*\{.*\}", re.DOTALL)
_ALIGNMENT = re.compile(r"\\\\|(?<!\\)&")
_LONE_CELL = re.compile(r"\\begin\{array\} \{ [lcr] \} \{ (.*) \} \\end\{array\}")
# A space counts in text, after a backslash, and between a command and a letter.
_SPACE_OR_KEPT = re.compile(r"(\\(?:text[a-z]*|mbox) ?\{[^{}]*\}|\\[A-Za-z]+ (?=[^\W\d_])|\\\\ |\\.)| ")
_TAG = re.compile(r"\s*\\tag\s*\{([^{}]+)\}\s*$")
_SCRIPT = re.compile(r"\$([_^])\{([^${}]*)\}\$")
_SCRIPT_RUN = re.compile(f"(?:{_SCRIPT.pattern}){{2,}}")


def display_formula(source: str) -> str:
    """Return the LaTeX without its dollars, and in `aligned` if it has rows or `&` in no environment."""
    if delimited := _DELIMITED.fullmatch(source):
        source = delimited[2].strip()
    if _ALIGNMENT.search(_ENVIRONMENT.sub("", source)):
        return rf"\begin{{aligned}} {source} \end{{aligned}}"
    return source


def closed_up(source: str) -> str:
    """Return LaTeX without the spaces between its tokens, or an array round it that has only one cell.

    Granite-Docling writes both, and a number such as "0 . 2 5" could not be searched for.
    """
    lone = _LONE_CELL.fullmatch(source)
    if lone and not _ALIGNMENT.search(lone[1]):
        source = lone[1]
    return _SPACE_OR_KEPT.sub(r"\1", source)


def split_tag(source: str) -> tuple[str, str | None]:
    """Return the formula without its `\\tag`, and that number as it is printed."""
    tag = _TAG.search(source)
    return (source[: tag.start()], f"({tag[1]})") if tag else (source, None)


def join_scripts(text: str) -> str:
    """Turn `P$_{d}$$_{-}$$_{2}$` into `P$_{d-2}$`, since doubled dollars would open a display formula."""

    def join(run: re.Match[str]) -> str:
        scripts = groupby(_SCRIPT.findall(run[0]), key=lambda script: script[0])
        joined = "{}".join(f"{sign}{{{''.join(text for _, text in same)}}}" for sign, same in scripts)
        return f"${joined}$"

    return _SCRIPT_RUN.sub(join, text)
