"""A checkpoint's tokens, from tokenizer.json or from SentencePiece's tokenizer.model."""

import re
from dataclasses import dataclass
from pathlib import Path

from gguf import TokenType
from tokenizers import Tokenizer

from ocrcli.errors import ModelError
from ocrcli.export.plan import Keys
from ocrcli.models.settings import Settings, read_json

SPACE = "▁"


@dataclass(frozen=True)
class Token:
    text: str
    kind: TokenType = TokenType.NORMAL
    score: float = 0.0  # of two pairs that could be joined, llama.cpp's SentencePiece joins the higher


@dataclass(frozen=True)
class Tokens:
    by_id: dict[int, Token]
    keys: Keys  # how text is cut into them
    adds_start: bool  # whether plain text gets the start token


def read_tokens(folder: Path, settings: Settings) -> Tokens:
    """`settings` is tokenizer_config.json. As in transformers, tokenizer.json wins where there are both."""
    if (folder / "tokenizer.json").exists():
        return _from_json(folder / "tokenizer.json")
    if (folder / "tokenizer.model").exists():
        return _from_sentencepiece(folder, settings)
    raise ModelError(f"{folder} has no tokenizer.json or tokenizer.model. Copy one from the original model.")


def _from_json(path: Path) -> Tokens:
    described, tokenizer = read_json(path), Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    model, cutter = described["model"], described.get("pre_tokenizer") or {}
    merges = [pair.split(" ") if isinstance(pair, str) else pair for pair in model.get("merges", ())]
    sample = tokenizer.encode("a", add_special_tokens=False)
    keys: Keys
    if model.get("type") == "BPE" and model.get("byte_fallback"):
        by_id = _scored(model["vocab"], merges)
        keys = {"model": "llama", "pre": "default", "add_space_prefix": sample.tokens[0].startswith(SPACE)}
    elif model.get("type") == "BPE" and _cuts_like_gpt2(cutter) and not described.get("normalizer"):
        by_id = {index: Token(text) for text, index in model["vocab"].items()}
        # llama.cpp refuses an empty list, and no byte is spelt as that space.
        pairs = [" ".join(pair) for pair in merges or [[SPACE, SPACE]]]
        keys = {"model": "gpt2", "pre": "granite-docling", "merges": pairs}
    else:
        raise ModelError(f"{path} is of a kind that cannot be exported. Use the model's own tokenizer.")
    for added in described.get("added_tokens", ()):
        by_id[added["id"]] = Token(added["content"], TokenType.USER_DEFINED)
    return Tokens(by_id, keys, adds_start=tokenizer.encode("a").ids[0] != sample.ids[0])


def _cuts_like_gpt2(cutter: Settings) -> bool:
    return (
        cutter.get("type") == "ByteLevel" and cutter.get("use_regex", True) and not cutter["add_prefix_space"]
    )


def _scored(vocabulary: dict[str, int], merges: list[list[str]]) -> dict[int, Token]:
    """tokenizer.json has no scores. The order of its merges says the same."""
    ranks: dict[str, int] = {}
    for rank, pair in enumerate(merges):
        ranks.setdefault("".join(pair), rank)
    return {
        index: Token(
            text,
            TokenType.BYTE if re.fullmatch("<0x[0-9A-F]{2}>", text) else TokenType.NORMAL,
            -float(ranks.get(text, len(merges))),
        )
        for text, index in vocabulary.items()
    }


def _from_sentencepiece(folder: Path, settings: Settings) -> Tokens:
    from transformers.utils import sentencepiece_model_pb2_new as schema  # slow to import, and seldom needed

    model = vars(schema)["ModelProto"].FromString((folder / "tokenizer.model").read_bytes())
    # GGUF numbers its kinds of token as SentencePiece does.
    by_id = {index: Token(p.piece, TokenType(p.type), p.score) for index, p in enumerate(model.pieces)}
    added = {
        int(index): entry["content"] for index, entry in settings.get("added_tokens_decoder", {}).items()
    }
    if (folder / "added_tokens.json").exists():
        added |= {index: text for text, index in read_json(folder / "added_tokens.json").items()}
    by_id |= {index: Token(text, TokenType.USER_DEFINED) for index, text in added.items()}
    prefix = settings.get("add_prefix_space")
    prefix = model.normalizer_spec.add_dummy_prefix if prefix is None else prefix
    keys: Keys = {"model": "llama", "pre": "default", "add_space_prefix": prefix}
    return Tokens(by_id, keys, adds_start=settings.get("add_bos_token", True))
