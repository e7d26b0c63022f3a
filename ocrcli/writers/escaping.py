"""Keeps a document's text from being read as Markdown or HTML, with as few backslashes as will do."""

import re

_INLINE = re.compile(
    r"""[*`~$]
    | \\(?=[!-/:-@\[-`{-~]|$)        # a backslash that would escape what follows
    | (?<![^\W_])_ | _(?![^\W_])     # an underscore, except inside a word
    | <(?=[A-Za-z/!?]|[^\s<>]*@)     # a tag or an autolink
    | &(?=\#?\w+;)                   # an entity
    | \](?=\()                       # a link
    """,
    re.VERBOSE,
)
_BLOCK_START = re.compile(
    r"^(?:[0-9]{1,9}(?=[.)](?: |$))|(?=#+(?: |$)|>|[-+](?: |$)|-[- ]+$|\[[ xX]\]|\[.*\]:))"
)

# Dollars enclose mathematics as they do in Pandoc, so that "$5 to $10" stays money. With a LaTeX sign
# between them they may also be padded with spaces, or stand against a letter, as in H$_{2}$O.
_LATEX_SIGN = r"(?=[^$]*[\\^{])"
_MATHS = re.compile(
    rf"""(?<![\\$])\$(?![^$]*__)(
      {_LATEX_SIGN}(?:[^\s$](?:[^$]*[^\s$])?|[ ][^$]+[ ])(?<!\\)(?=\$(?![0-9$]))
    | (?<!\w\$)(?![^$]*(?:[*`]|[A-Za-z]{{3}}[ ][A-Za-z]{{2}}))[^\s$](?:[^$]*[^\s$])?(?<!\\)(?=\$(?![\w$]))
    )\$""",
    re.VERBOSE,
)


def inline(text: str) -> str:
    """Text for one line of Markdown. Inline mathematics stays mathematics."""
    return "".join(_pieces(text))


def pipe_cell(text: str) -> str:
    r"""The same, for a pipe table. There `\|` means a bar, so LaTeX's double bar needs its other name."""
    pieces = _pieces(text)
    pieces[1::2] = [maths.replace(r"\|", r"\Vert{}") for maths in pieces[1::2]]
    return "".join(pieces).replace("|", r"\|")


def split_maths(text: str) -> list[str]:
    """Text and the LaTeX of inline mathematics, by turns."""
    return _MATHS.split(" ".join(text.split()))


def _pieces(text: str) -> list[str]:
    """Escaped text and mathematics, by turns."""
    parts = split_maths(text)
    return [
        f"${latex(part)}$" if index % 2 else _INLINE.sub(r"\\\g<0>", part) for index, part in enumerate(parts)
    ]


def paragraph(text: str) -> str:
    """The same, for text that begins a block."""
    return _BLOCK_START.sub(r"\g<0>\\", inline(text))


def latex(source: str) -> str:
    """A viewer without mathematics reads a formula as Markdown. LaTeX ignores the spaces put in here."""
    return re.sub(r"<(?=[^\s=])|\](?=\()|\$(?=\$)", r"\g<0> ", " ".join(source.split()))


def comment(text: str) -> str:
    return f"<!-- {' '.join(text.split()).replace('>', '&gt;')} -->"
