"""One line of a model's text to a block's content: plain text, with mathematics between dollars."""

import re

# Dollars with a space inside each are GLM-OCR's mathematics, unless they are prices: "$ 5 and $ 6".
_MATHS = re.compile(
    r"""\\\((?P<parentheses>.+?)\\\)
    | (?<![\\$])\$[ ](?![0-9][^$\\^_={]*\$[ ]?[0-9(]) (?P<padded>(?:\\.|[^$\\])+?) [ ]\$(?![0-9$])
    | (?<![\\$])\$(?P<tight>(?=[^$]*[\\^_{=])[^\s$](?:\\.|[^$\\])*?)(?<!\s)\$(?![0-9$])
    """,
    re.VERBOSE | re.DOTALL,
)
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9*])\*\*(?=[^\s*])([^*]+)(?<=\S)\*\*(?![A-Za-z0-9*])")
_CODE_SPAN = re.compile(r"(?<![`\w])`([^`\s](?:[^`]*[^`\s])?)`(?![`\w])")
_SCRIPT = re.compile(r"<(sup|sub)>([^<>$\\{}%#&_^]+)</\1>")
_ESCAPED = re.compile(r"\\([$*_#%&])")
_PRICE = re.compile(r"\\\$[\s0-9.,]*")


def plain_line(text: str, markdown: bool) -> str:
    """With `markdown`, the model's own marks of emphasis go: the writer would print them as text."""
    if markdown:
        text = _CODE_SPAN.sub(r"\1", _EMPHASIS.sub(r"\1", text))
        text = _SCRIPT.sub(lambda tag: rf"\({'^' if tag[1] == 'sup' else '_'}{{{tag[2]}}}\)", text)
    line, position = "", 0
    for maths in _MATHS.finditer(text):
        line += _prose(text[position : maths.start()], markdown)
        position = maths.end()
        line += _between_dollars(maths[maths.lastgroup or 0].strip(), line, text[position : position + 1])
    return " ".join((line + _prose(text[position:], markdown)).split())


def _prose(text: str, markdown: bool) -> str:
    return _ESCAPED.sub(r"\1", text) if markdown else text


def _between_dollars(latex: str, before: str, after: str) -> str:
    """Written so that the writer cannot take it for money, nor a nearby price for a part of it."""
    if not latex or _PRICE.fullmatch(latex):
        return latex.replace("\\", "")
    latex = re.sub(r"\\?\$", r"\\text{\\textdollar}", latex)
    latex += "{}" if latex.endswith("\\") else ""
    touches_word = re.search(r"\w", before[-1:] + after)
    if not re.search(r"[\\^{]", latex) and (touches_word or re.search("[*`]", latex)):
        latex = f"{{{latex}}}"
    follows_price = before.count("$") % 2 or before.endswith(("$", "\\"))
    return f"{' ' if follows_price else ''}${latex}${' ' if re.match('[0-9$]', after) else ''}"
