"""Turns text into token ids and back, with a checkpoint's own tokenizer and chat template.

It uses the two libraries beneath transformers, whose own import would add seconds to every run.
"""

from functools import cache, lru_cache
from pathlib import Path

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from ocrcli.core.errors import ModelError
from ocrcli.models.settings import optional_json

_UNFINISHED = "\ufffd"  # what part of a character decodes to
_MOST_HELD = 64  # tokens that wait for a character to end, so that a run of bad bytes stays cheap


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if not (folder / "tokenizer.json").exists():
            raise ModelError(
                f"{folder} has no tokenizer.json. Copy it from the model that this was tuned from."
            )
        self._tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
        # A training script leaves its own settings of these in the file.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._spelling = cache(self._spell)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def token_id(self, token: str) -> int:
        if (found := self._tokenizer.token_to_id(token)) is None:
            raise ModelError(
                f"{self._folder / 'tokenizer.json'} lacks {token}. Use the model's own tokenizer."
            )
        return found

    def pieces(self, token_ids: list[int]) -> list[str]:
        """Return the text that each token adds. A character split over tokens belongs to its last."""
        # Not the library's DecodeStream, which raises when a stray byte follows a character spelt in bytes.
        pieces: list[str] = []
        before: list[int] = []  # some decoders treat the start of a text apart
        held: list[int] = []
        for place, token_id in enumerate(token_ids, start=1):
            if before and not held and (piece := self._spelling(token_id)) is not None:
                pieces.append(piece)
                before = [token_id]
                continue
            held.append(token_id)
            known, text = self.decode(before), self.decode(before + held)
            piece = text[len(known) :] if text.startswith(known) else self.decode(held)
            if piece.endswith(_UNFINISHED) and place < len(token_ids) and len(held) < _MOST_HELD:
                pieces.append("")
            else:
                pieces.append(piece)
                before, held = held, []
        return pieces

    def _spell(self, token_id: int) -> str | None:
        """Return what a token adds after whole characters, or None if it holds part of a character."""
        once, twice = self.decode([token_id]), self.decode([token_id] * 2)
        return twice[len(once) :] if twice.startswith(once) and _UNFINISHED not in twice else None

    def decode(self, token_ids: list[int]) -> str:
        return self._tokenizer.decode(token_ids, skip_special_tokens=False)  # markup is special tokens


class ChatVocabulary(Vocabulary):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # A template comes with the checkpoint, so it is someone else's code.
        sandbox = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self._template = sandbox.from_string(chat_template(folder))
        self.chat_ids = lru_cache(lambda instruction: self.encode(self.chat(instruction)))

    def chat(self, instruction: str) -> str:
        return self._template.render(messages=conversation(instruction), add_generation_prompt=True)


def chat_template(folder: Path, required: bool = True) -> str:
    """Return the checkpoint's chat template, or "" if it has none and none is required."""
    if (folder / "chat_template.jinja").exists():
        return (folder / "chat_template.jinja").read_text(encoding="utf-8")
    # Where transformers 4 saved it.
    for path in (folder / "chat_template.json", folder / "tokenizer_config.json"):
        if template := optional_json(path).get("chat_template"):
            return template
    if not required:
        return ""
    raise ModelError(f"{folder} has no chat_template.jinja. Copy it from the model that this was tuned from.")


def conversation(instruction: str) -> list[dict[str, object]]:
    return [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": instruction}]}]


def expand_placeholder(token_ids: list[int], placeholder: int, count: int) -> list[int]:
    if token_ids.count(placeholder) != 1:
        raise ModelError(
            "The chat template does not place one image. Use the model's own chat_template.jinja."
        )
    start = token_ids.index(placeholder)
    return token_ids[:start] + [placeholder] * count + token_ids[start + 1 :]
