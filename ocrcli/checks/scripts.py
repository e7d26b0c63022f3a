"""Which script a text is in, and which model can read it."""

import re
import unicodedata
from collections import Counter

from ocrcli.cards import Card, all_cards

_NAMES = {"Cjk": "Han", "Ideographic": "Han", "Hiragana": "Kana", "Katakana": "Kana"}
# Signs and variants that Unicode counts as letters.
_OF_ANY_SCRIPT = {"", "Modifier", "Mathematical", "Katakana-Hiragana"}
_GREEK_SYMBOL = re.compile("(?<![\u0370-\u03ff])[\u0370-\u03ff]{1,3}(?![\u0370-\u03ff])")
_UNSPACED = {"Han", "Kana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"}


def _scripts(text: str) -> Counter[str]:
    found: Counter[str] = Counter()
    text = _GREEK_SYMBOL.sub("", unicodedata.normalize("NFKC", text))
    for letter, count in Counter(filter(str.isalpha, text)).items():
        if (name := unicodedata.name(letter, "").partition(" ")[0].title()) not in _OF_ANY_SCRIPT:
            found[_NAMES.get(name, name)] += count
    return found


def is_alphabetic(text: str) -> bool:
    scripts = _scripts(text)
    return sum(scripts[name] for name in _UNSPACED) <= 0.1 * scripts.total()


def lacking_script(text: str, card: Card) -> str | None:
    """A script that a fair part of the text is in, and that the model's makers do not list."""
    scripts = _scripts(text)
    foreign = (name for name, count in scripts.most_common() if count >= max(0.15 * scripts.total(), 4))
    return next((name for name in foreign if card.scripts and name not in card.scripts), None)


def script_reason(script: str, card: Card) -> str:
    able = [other for other in _widest_first() if script in other.scripts]
    unlisted = [other for other in _widest_first() if not other.scripts]
    remedy = f"--model {able[0].name} has it" if able else f"--model {unlisted[0].name} may have it"
    return f"it is in the {script} script, which {card.name} lacks; {remedy}"


def with_script_hint(trouble: str, card: Card) -> str:
    """For a page whose script is unknown, because the model could not read it."""
    widest = _widest_first()[0]
    remedy = f"; --model {widest.name} reads more" if 0 < len(card.scripts) < len(widest.scripts) else ""
    return f"{trouble}, as happens with handwriting and with a script that it lacks{remedy}"


def _widest_first() -> list[Card]:
    return sorted(all_cards().values(), key=lambda card: (-len(card.scripts), len(card.name)))
