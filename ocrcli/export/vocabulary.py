"""The `tokenizer.*` keys: tokens, their roles, and the chat template."""

from dataclasses import replace
from pathlib import Path

from gguf import TokenType

from ocrcli.errors import ModelError
from ocrcli.export.plan import Keys, under
from ocrcli.export.tokenizer_files import Token, read_tokens
from ocrcli.models.settings import Settings, read_json
from ocrcli.models.vocabulary import chat_template

# By transformers' name: its usual spelling, and llama.cpp's places for it. A reply may have several ends.
_ROLES = {"unk": ("<unk>", ["unknown"]), "bos": ("<s>", ["bos"]), "eos": ("</s>", ["eos", "eot", "eom"])}


def vocabulary_keys(folder: Path, text: Settings, needs_template: bool) -> Keys:
    """`text` is the decoder's part of config.json."""
    settings, size = _optional(folder / "tokenizer_config.json"), text["vocab_size"]
    tokens = read_tokens(folder, settings)
    if (last := max(tokens.by_id)) >= size:
        raise ModelError(
            f"The tokenizer in {folder} reaches id {last}, and the model has {size} tokens. "
            "Use the model's own tokenizer."
        )
    # llama.cpp wants a token for every row of the embeddings, and models have spare rows.
    listed = [tokens.by_id.get(index) or Token(f"[PAD{index}]", TokenType.UNUSED) for index in range(size)]

    roles = _roles(folder, text, settings, listed)
    # llama-server leaves control tokens out of a reply. So only these are, and markup comes back.
    for role, index in roles.items():
        kind = TokenType.UNKNOWN if role == "unknown" else TokenType.CONTROL
        listed[index] = replace(listed[index], kind=kind)

    template = _template(folder, needs_template)
    keys = tokens.keys | {f"{role}_token_id": index for role, index in roles.items()}
    keys |= {
        "tokens": [token.text for token in listed],
        "token_type": [int(token.kind) for token in listed],
        "scores": [token.score for token in listed],
        # A template writes its own start, and llama-server would put this one before it.
        "add_bos_token": tokens.adds_start and not template,
        "add_eos_token": False,
    }
    return under("tokenizer.ggml", keys) | ({"tokenizer.chat_template": template} if template else {})


def _roles(folder: Path, text: Settings, settings: Settings, listed: list[Token]) -> dict[str, int]:
    stated = {**text, **_optional(folder / "generation_config.json")}
    roles: dict[str, int] = {}
    for name, (usual, places) in _ROLES.items():
        ids = stated.get(f"{name}_token_id")
        if ids is None:
            spelt = settings.get(f"{name}_token") or usual
            spelt = spelt["content"] if isinstance(spelt, dict) else spelt
            ids = [index for index, token in enumerate(listed) if token.text == spelt]
        roles.update(zip(places, ids if isinstance(ids, list) else [ids], strict=False))
    if "eos" not in roles:
        raise ModelError(f"{folder} names no token that ends a reply. Set eos_token_id in its config.json.")
    return roles


def _template(folder: Path, needed: bool) -> str | None:
    try:
        return chat_template(folder)
    except ModelError:
        if needed:
            raise
        return None  # a base model only continues text


def _optional(path: Path) -> Settings:
    return read_json(path) if path.exists() else {}
