"""Which script a text is in, how much ink that script takes, and which model can read it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from ocrcli.catalog.cards import Card, all_cards
from ocrcli.pipeline.checks.readings import letters_in

_NAMES = {"Cjk": "Han", "Ideographic": "Han", "Hiragana": "Kana", "Katakana": "Kana"}
# Signs and variants that Unicode counts as letters.
_OF_ANY_SCRIPT = {"", "Modifier", "Mathematical", "Katakana-Hiragana"}
_GREEK_SYMBOL = re.compile("(?<![\u0370-\u03ff])[\u0370-\u03ff]{1,3}(?![\u0370-\u03ff])")

# The strokes of a character or a spacing vowel sign, counted in Latin letters. Each is the median over 30
# paragraphs in Noto Sans and Serif at 17 to 40 pixels. Arabic's is lowered to suit book type, and Lao and
# Khmer borrow from Thai and Myanmar. A script that is left out is measured as Latin is.
_LETTERS_A_CHARACTER = {
    "Arabic": 0.7,
    "Bengali": 1.03,
    "Cyrillic": 1.19,
    "Devanagari": 0.89,
    "Greek": 1.13,
    "Gujarati": 1.0,
    "Gurmukhi": 0.95,
    "Han": 1.9,
    "Hangul": 1.68,
    "Hebrew": 1.0,
    "Kana": 1.05,
    "Kannada": 1.2,
    "Khmer": 1.5,
    "Lao": 1.17,
    "Malayalam": 1.67,
    "Myanmar": 1.5,
    "Oriya": 1.34,
    "Sinhala": 1.66,
    "Tamil": 1.62,
    "Telugu": 1.22,
    "Thai": 1.17,
    "Tibetan": 1.32,
}
_ALPHABETS = {"Cyrillic", "Greek", "Hebrew"}
_STRAY_SHARE = 0.1  # of a text's letters, that may be in another script without changing how it is measured
_FOREIGN_SHARE, _FOREIGN_LETTERS = 0.15, 4  # with fewer, a script is only that of a name or a symbol


def _script_of(character: str) -> str:
    name = unicodedata.name(character, "").partition(" ")[0].title()
    return _NAMES.get(name, name)


@lru_cache(256)  # a block is asked about by each check
def _scripts(text: str) -> Counter[str]:
    found: Counter[str] = Counter()
    text = _GREEK_SYMBOL.sub("", unicodedata.normalize("NFKC", text))
    for letter, count in Counter(filter(str.isalpha, text)).items():
        if (script := _script_of(letter)) not in _OF_ANY_SCRIPT:
            found[script] += count
    return found


def is_latin(text: str) -> bool:
    """Return whether nearly all of the text is Latin, or in a script that is measured as Latin is."""
    return _has_few_of(text, _LETTERS_A_CHARACTER)


def is_alphabetic(text: str) -> bool:
    """Return whether nearly all of the text is in scripts with one mark a letter, and spaces."""
    return _has_few_of(text, _LETTERS_A_CHARACTER.keys() - _ALPHABETS)


def _has_few_of(text: str, names: Iterable[str]) -> bool:
    scripts = _scripts(text)
    return sum(scripts[name] for name in names) <= _STRAY_SHARE * scripts.total()


@lru_cache(256)
def expected_letters(text: str) -> float:
    """Return how many Latin letters have as many strokes as the text: the unit of `InkRun.letters`."""
    extra = 0.0
    for character, count in Counter("" if text.isascii() else _GREEK_SYMBOL.sub("", text)).items():
        if letters := _LETTERS_A_CHARACTER.get(_script_of(character)):
            if character.isalpha():
                extra += count * (letters - 1)
            elif unicodedata.category(character) == "Mc":  # other signs lie above or below the strokes
                extra += count * letters
    return len(letters_in(text)) + extra


def lacking_script(text: str, card: Card) -> str | None:
    """Return a script that a fair part of the text is in, and that the model's makers do not list."""
    scripts = _scripts(text)
    least = max(_FOREIGN_SHARE * scripts.total(), _FOREIGN_LETTERS)
    common = (name for name, count in scripts.most_common() if count >= least)
    return next((name for name in common if card.scripts and name not in card.scripts), None)


def script_reason(script: str, card: Card) -> str:
    """Return the doubt for a script that the model lacks, naming a model to use instead."""
    able = [other for other in _widest_first() if script in other.scripts]
    unlisted = [other for other in _widest_first() if not other.scripts]
    remedy = f"--model {able[0].name} has it" if able else f"--model {unlisted[0].name} may have it"
    return f"it is in the {script} script, which {card.name} lacks; {remedy}"


def with_script_hint(reason: str, card: Card) -> str:
    """Add likely causes to the doubt for a page that the model could not read, whose script is unknown."""
    widest = _widest_first()[0]
    remedy = f"; --model {widest.name} reads more" if 0 < len(card.scripts) < len(widest.scripts) else ""
    return f"{reason}, as happens with handwriting and with a script that it lacks{remedy}"


def _widest_first() -> list[Card]:
    return sorted(all_cards().values(), key=lambda card: (-len(card.scripts), len(card.name)))
