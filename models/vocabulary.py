"""Text to token ids and back, from a checkpoint's own tokenizer and chat template.

It uses the two libraries beneath transformers, whose own import would add seconds to every run.
"""

from pathlib import Path

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
        # A template comes with the checkpoint, so it is someone else's code.
        sandbox = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self._template = sandbox.from_string((folder / "chat_template.jinja").read_text(encoding="utf-8"))

    def chat(self, instruction: str) -> str:
        return self._template.render(messages=conversation(instruction), add_generation_prompt=True)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def pieces(self, token_ids: list[int]) -> list[str]:
        """The text that each token adds. A character split over tokens belongs to its last."""
        # The markup is made of special tokens.
        stream = DecodeStream(skip_special_tokens=False)
        return [stream.step(self._tokenizer, token_id) or "" for token_id in token_ids]


def conversation(instruction: str) -> list[dict[str, object]]:
    return [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": instruction}]}]
