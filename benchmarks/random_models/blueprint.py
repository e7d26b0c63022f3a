"""What a checkpoint is made of, and the pieces that the vendors' layouts have in common."""

from dataclasses import dataclass
from typing import Any

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

Shapes = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Blueprint:
    tokenizer: Tokenizer
    files: dict[str, Any]  # text, or what is written as JSON
    shapes: Shapes
    weights_file: str = "model.safetensors"


def weights(prefix: str, parts: Shapes, bias: bool = False) -> Shapes:
    shapes = {f"{prefix}{name}.weight": shape for name, shape in parts.items()}
    return shapes | {f"{prefix}{name}.bias": shape[:1] for name, shape in parts.items() if bias}


def gated(hidden: int, width: int) -> Shapes:
    return {"gate_proj": (width, hidden), "up_proj": (width, hidden), "down_proj": (hidden, width)}


def attention(hidden: int, queries: int, keys: int) -> Shapes:
    """Of a decoder layer, with its two norms."""
    return {
        "input_layernorm": (hidden,),
        "post_attention_layernorm": (hidden,),
        "self_attn.q_proj": (queries, hidden),
        "self_attn.k_proj": (keys, hidden),
        "self_attn.v_proj": (keys, hidden),
        "self_attn.o_proj": (hidden, queries),
    }


def byte_tokenizer(specials: list[str]) -> Tokenizer:
    """The special tokens first, and then a token a byte."""
    tokens = [*specials, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(specials)
    return tokenizer


def piece_tokenizer(specials: list[str]) -> Tokenizer:
    """SentencePiece's kind: ASCII's characters, and bytes spelt `<0xE2>` for the rest."""
    tokens = [*specials, "▁", *map(chr, range(33, 127)), *(f"<0x{byte:02X}>" for byte in range(256))]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    )
    tokenizer.add_special_tokens(specials)
    return tokenizer
