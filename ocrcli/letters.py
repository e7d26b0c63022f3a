"""What a text's letters say about how it is set."""

import unicodedata

# Chinese and Japanese break a line anywhere, with no space.
UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"


def right_to_left_share(text: str) -> float:
    """Of the characters that have a direction."""
    kinds = [unicodedata.bidirectional(character) for character in text]
    count = kinds.count("R") + kinds.count("AL")
    return count / (count + kinds.count("L") or 1)
