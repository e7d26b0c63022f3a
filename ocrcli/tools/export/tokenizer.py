"""A checkpoint's tokenizer and chat template, as GGUF's `tokenizer.*` keys."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from gguf import TokenType
from tokenizers import Tokenizer

from ocrcli.core.errors import ModelError
from ocrcli.models.settings import Settings, optional_json, read_json
from ocrcli.models.vocabulary import chat_template
from ocrcli.tools.export.gguf_file import Keys, prefixed

_SPACE = "▁"  # as SentencePiece writes it
# Special tokens by transformers' name: the usual spelling, and llama.cpp's names. Several may end a reply.
_SPECIAL_TOKENS = {
    "unk": ("<unk>", ["unknown"]),
    "bos": ("<s>", ["bos"]),
    "eos": ("</s>", ["eos", "eot", "eom"]),
}


@dataclass(frozen=True)
class Token:
    text: str
    kind: TokenType = TokenType.NORMAL
    score: float = 0.0  # of two pairs that could be joined, llama.cpp's SentencePiece joins the higher


Vocabulary = tuple[dict[int, Token], Keys]  # the tokens by id, and the keys for splitting text into them


def _read_tokens(folder: Path, settings: Settings) -> Vocabulary:
    """Read tokenizer.json or, as transformers does if there is none, SentencePiece's tokenizer.model."""
    if (folder / "tokenizer.json").exists():
        return _from_json(folder / "tokenizer.json")
    if (folder / "tokenizer.model").exists():
        return _from_sentencepiece(folder, settings)
    raise ModelError(f"{folder} has no tokenizer.json or tokenizer.model. Copy one from the original model.")


def _from_json(path: Path) -> Vocabulary:
    described, tokenizer = read_json(path), Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    model, pre_tokenizer = described["model"], described.get("pre_tokenizer") or {}
    merges = [pair.split(" ") if isinstance(pair, str) else pair for pair in model.get("merges", ())]
    sample = tokenizer.encode("a", add_special_tokens=False)
    keys: Keys
    if model.get("type") == "BPE" and model.get("byte_fallback"):
        by_id = _scored(model["vocab"], merges)
        keys = {"model": "llama", "pre": "default", "add_space_prefix": sample.tokens[0].startswith(_SPACE)}
    elif model.get("type") == "BPE" and _splits_like_gpt2(pre_tokenizer) and not described.get("normalizer"):
        by_id = {index: Token(text) for text, index in model["vocab"].items()}
        # llama.cpp refuses an empty list, and no byte is spelt as that space.
        pairs = [" ".join(pair) for pair in merges or [[_SPACE, _SPACE]]]
        keys = {"model": "gpt2", "pre": "granite-docling", "merges": pairs}
    else:
        raise ModelError(f"{path} is of a kind that cannot be exported. Use the model's own tokenizer.")
    for added in described.get("added_tokens", ()):
        by_id[added["id"]] = Token(added["content"], TokenType.USER_DEFINED)
    return by_id, keys | {"add_bos_token": tokenizer.encode("a").ids[0] != sample.ids[0]}


def _splits_like_gpt2(pre_tokenizer: Settings) -> bool:
    is_byte_level = pre_tokenizer.get("type") == "ByteLevel"
    return is_byte_level and pre_tokenizer.get("use_regex", True) and not pre_tokenizer["add_prefix_space"]


def _scored(vocabulary: dict[str, int], merges: list[list[str]]) -> dict[int, Token]:
    """Return the tokens by id, scored by the order of their merges, because tokenizer.json has no scores."""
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


def _from_sentencepiece(folder: Path, settings: Settings) -> Vocabulary:
    from transformers.utils import sentencepiece_model_pb2_new as schema  # slow to import, and seldom needed

    model = vars(schema)["ModelProto"].FromString((folder / "tokenizer.model").read_bytes())
    # GGUF numbers its kinds of token as SentencePiece does.
    by_id = {index: Token(p.piece, TokenType(p.type), p.score) for index, p in enumerate(model.pieces)}
    added = {int(index): each["content"] for index, each in settings.get("added_tokens_decoder", {}).items()}
    added |= {index: text for text, index in optional_json(folder / "added_tokens.json").items()}
    by_id |= {index: Token(text, TokenType.USER_DEFINED) for index, text in added.items()}
    prefix = settings.get("add_prefix_space")
    prefix = model.normalizer_spec.add_dummy_prefix if prefix is None else prefix
    keys: Keys = {"model": "llama", "pre": "default", "add_space_prefix": prefix}
    return by_id, keys | {"add_bos_token": settings.get("add_bos_token", True)}


def tokenizer_keys(folder: Path, text: Settings, needs_template: bool) -> Keys:
    """Return the `tokenizer.*` keys. `text` is the decoder's part of config.json."""
    settings, size = optional_json(folder / "tokenizer_config.json"), text["vocab_size"]
    by_id, keys = _read_tokens(folder, settings)
    if (last := max(by_id)) >= size:
        raise ModelError(
            f"The tokenizer in {folder} reaches id {last}, and the model has {size} tokens. "
            "Use the model's own tokenizer."
        )
    # llama.cpp wants a token for every row of the embeddings, and models have spare rows.
    listed = [by_id.get(index) or Token(f"[PAD{index}]", TokenType.UNUSED) for index in range(size)]

    roles = _special_ids(folder, text, settings, listed)
    # llama-server leaves control tokens out of a reply, so only these are marked as such, and not markup.
    for role, index in roles.items():
        kind = TokenType.UNKNOWN if role == "unknown" else TokenType.CONTROL
        listed[index] = replace(listed[index], kind=kind)

    template = chat_template(folder, required=needs_template)  # a base model only continues text
    keys |= {f"{role}_token_id": index for role, index in roles.items()}
    keys |= {
        "tokens": [token.text for token in listed],
        "token_type": [int(token.kind) for token in listed],
        "scores": [token.score for token in listed],
        # A template writes its own start, and llama-server would put this one before it.
        "add_bos_token": keys["add_bos_token"] and not template,
        "add_eos_token": False,
    }
    return prefixed("tokenizer.ggml", keys) | ({"tokenizer.chat_template": template} if template else {})


def _special_ids(folder: Path, text: Settings, settings: Settings, listed: list[Token]) -> dict[str, int]:
    """Return the ids of the unknown, start and stop tokens, by llama.cpp's names."""
    stated = {**text, **optional_json(folder / "generation_config.json")}
    roles: dict[str, int] = {}
    for name, (usual, names) in _SPECIAL_TOKENS.items():
        ids = stated.get(f"{name}_token_id")
        if ids is None:
            spelt = settings.get(f"{name}_token") or usual
            spelt = spelt["content"] if isinstance(spelt, dict) else spelt
            ids = [index for index, token in enumerate(listed) if token.text == spelt]
        roles.update(zip(names, ids if isinstance(ids, list) else [ids], strict=False))
    if "eos" not in roles:
        raise ModelError(f"{folder} names no token that ends a reply. Set eos_token_id in its config.json.")
    return roles
