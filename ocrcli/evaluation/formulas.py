"""Finds LaTeX in Markdown, and normalises its spelling so that two formulas can be compared as text."""

import re
import unicodedata

CODE = r"^[ ]*(?P<fence>`{3,}|~{3,})[^`\n]*\n(?s:.*?)^[ ]*(?P=fence)"
# Not across the cells of an HTML table, where a currency's sign stands unescaped.
_INLINE = r"(?:(?!</t[dh]>)(?:\\.|[^$\\\n]))+"
# Code matches too, with no group of its own for LaTeX, so that its dollars are passed over.
_FORMULA = re.compile(
    rf"""{CODE} | (?<!\\)`[^`\n]+`
    | (?<!\\)(?:
        \$\$(?P<display>(?s:.+?))\$\$
      | \\\[(?=[^\]]*(?:\\[A-Za-z]|[=^_]))(?P<brackets>(?s:.+?))\\\]
      | \\\((?=[^)]*(?:\\[A-Za-z]|[=^_])|\s*\w\s*\\\))(?P<parentheses>.+?)\\\)
      | \$(?P<tight>(?!\s){_INLINE}(?<!\s))\$(?![0-9])
      | \$(?P<padded>[ ](?=[^$\n]*[\\^_{{=]){_INLINE})\$(?![0-9])
    )""",
    re.VERBOSE | re.MULTILINE,
)
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S", re.DOTALL)
_PRIME = re.compile(r"\^\s*(?:\\prime|\{(?:\s*\\prime)+\s*\})")
_LAYOUT = re.compile(
    r"""\\\\ | \\(?:begin|end)\s*\{(?:align|aligned|gather|gathered|equation|split)\*?\}
    | (?<=\\begin\{array\})\s*\{[^{}]*\} | \\(?:left|right)\s*\. | \\[hv]space\s*\{[^{}]*\} | \\\s""",
    re.VERBOSE,
)
_IGNORED = re.compile(
    r"""[&~] | \\(?:[,;:!] | q?quad | left | right | middle | [bB]igg?[lrm]? | (?:display|text)style
    | (?:no)?limits | nonumber | math(?:rm|bf|it|sf) | text(?:rm|bf|it)? | boldsymbol | bm | rm | bf
    | operatorname | mbox)""",
    re.VERBOSE,
)
_FUNCTION = re.compile(r"\\((?:arc)?(?:sin|cos|tan|cot)h?|log|ln|exp|lim|max|min|sup|inf|det|dim|gcd)")
_SYNONYMS = {
    r"\frac": r"\dfrac \tfrac",
    r"\leq": r"\le ≤",
    r"\geq": r"\ge ≥",
    r"\neq": r"\ne ≠",
    r"\to": r"\rightarrow →",
    r"\dots": r"\ldots \cdots …",
    r"\times": "\N{MULTIPLICATION SIGN}",
    r"\cdot": "· ⋅",
    r"\pm": "±",
    r"\infty": "∞",
    r"\partial": "∂",
    r"\nabla": "∇",
    r"\|": r"\Vert \lVert \rVert",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    "|": r"\vert \lvert \rvert \mid",
    "-": "\N{MINUS SIGN}",
    "<": r"\lt",
    ">": r"\gt",
}
_USUAL = {other: usual for usual, others in _SYNONYMS.items() for other in others.split()}
# Braces matter only where they say how far one of these reaches.
_ARGUMENTS = dict.fromkeys((r"\frac", r"\binom", r"\overset", r"\underset"), 2) | dict.fromkeys(
    ("^", "_", r"\sqrt", r"\hat", r"\bar", r"\vec", r"\dot", r"\tilde", r"\overline", r"\underline"), 1
)


def split_formulas(markdown: str) -> list[str]:
    """Return the pieces of Markdown, at even indices, and the LaTeX between them, at odd ones."""
    pieces, position = [], 0
    for found in _FORMULA.finditer(markdown):
        if found.lastgroup not in (None, "fence"):
            pieces += [markdown[position : found.start()], found[found.lastgroup or 0]]
            position = found.end()
    return [*pieces, markdown[position:]]


def formula_tokens(latex: str) -> list[str]:
    """Return a formula's tokens, without spacing or fonts, and with one spelling for each symbol."""
    latex = _LAYOUT.sub(" ", _PRIME.sub(lambda primes: "'" * primes[0].count("prime"), latex))
    groups: list[list[list[str]]] = [[]]  # the items of each brace that is open
    for token in _TOKEN.findall(latex):
        if token == "{":
            groups.append([])
        elif token == "}" and len(groups) > 1:
            closed = _in_standard_form(groups.pop())
            groups[-1].append(closed)
        elif not _IGNORED.fullmatch(token):
            groups[-1].append(_spelled(token))
    return _in_standard_form([item for group in groups for item in group])


def _spelled(token: str) -> list[str]:
    if function := _FUNCTION.fullmatch(token):
        return list(function[1])
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(token[0], "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return ["\\" + (name if greek[1] == "SMALL" else name.title())]
    return [_USUAL.get(token, token)]


def _in_standard_form(items: list[list[str]]) -> list[str]:
    """Return the tokens with braces around arguments only, and each subscript before its superscript."""
    parts: list[list[str]] = []
    rest = iter(items)
    for item in rest:
        part = list(item)
        for _ in range(_ARGUMENTS.get(item[0], 0) if len(item) == 1 else 0):
            part += ["{", *next(rest, []), "}"]
        follows_superscript = item == ["_"] and bool(parts) and parts[-1][:1] == ["^"]
        parts.insert(len(parts) - follows_superscript, part)
    return [token for part in parts for token in part]
