"""A small decoder of each family's kind: ours, and transformers' with the same weights."""

from dataclasses import dataclass, replace
from functools import cache

import pytest
import torch
from tiny_model import randomise
from transformers import LlamaConfig, LlamaModel
from transformers.models.deepseek_ocr2.configuration_deepseek_ocr2 import DeepseekOcr2TextConfig
from transformers.models.deepseek_ocr2.modeling_deepseek_ocr2 import DeepseekOcr2TextModel
from transformers.models.glm_ocr.configuration_glm_ocr import GlmOcrTextConfig
from transformers.models.glm_ocr.modeling_glm_ocr import GlmOcrTextModel
from transformers.models.paddleocr_vl.configuration_paddleocr_vl import PaddleOCRTextConfig
from transformers.models.paddleocr_vl.modeling_paddleocr_vl import PaddleOCRTextModel

from ocrcli.engine.device import CPU_FLOAT32
from ocrcli.engine.interfaces import DecoderConfig, ExpertsConfig
from ocrcli.engine.scheduler import Scheduler
from ocrcli.engine.sequence import Sequence
from ocrcli.models.decoder import Decoder
from ocrcli.models.weights import Weights

BASE = DecoderConfig(
    layers=3,
    hidden=64,
    heads=4,
    kv_heads=2,
    head_dim=16,
    mlp_width=96,
    vocabulary=97,
    context=2048,
    norm_eps=1e-3,
    rope_theta=1e4,
)
# As in the real PaddleOCR-VL and GLM-OCR, the head size is not hidden / heads.
M_ROPE = replace(BASE, head_dim=32, mrope_sections=(4, 6, 6))
CONFIGS = {
    "granite-docling": BASE,
    "paddleocr-vl": replace(M_ROPE, rope_theta=5e5),
    "glm-ocr": replace(M_ROPE, rope_pairs_neighbours=True, norms_after=True),
    # DeepSeek-OCR 1 and 2 have the same decoder.
    "deepseek-ocr": replace(BASE, kv_heads=4, experts=ExpertsConfig(12, 3, 24, 48, first_layer=1)),
}
ROOMY = Scheduler(budget=4096, max_rows=4)


def run(engine, *sequences):
    for sequence in sequences:
        engine.add(sequence)
    while engine.sequences:
        engine.step()


def assert_matches_reference(kind, sequence):
    best, choices = kind.reference_logits(sequence).log_softmax(-1).max(-1)
    assert sequence.error is None
    assert sequence.token_ids == choices.tolist()
    assert sequence.logprobs == pytest.approx(best.tolist(), abs=2e-4)


@dataclass
class Family:
    config: DecoderConfig
    reference: torch.nn.Module
    tensors: dict

    def build(self, placement=CPU_FLOAT32, **changes):
        weights = Weights({name: tensor.clone for name, tensor in self.tensors.items()}, placement)
        decoder = Decoder(weights, replace(self.config, **changes), weights / "lm_head")
        if not changes:
            weights.check_all_used()
        return decoder

    def sequence(self, length, max_tokens, seed=0, stop_ids=()):
        prompt = torch.randn(length, self.config.hidden, generator=torch.Generator().manual_seed(seed))
        positions = None
        if self.config.mrope_sections:
            # Two text tokens, an image of 2 x 3, and text again from where its longer side ends.
            image = [(2, 2 + row, 2 + column) for row in range(2) for column in range(3)]
            positions = torch.tensor([(0,) * 3, (1,) * 3, *image, *((5 + n,) * 3 for n in range(length - 8))])
        return Sequence(lambda: prompt, length, max_tokens, frozenset(stop_ids), positions)

    @torch.no_grad()
    def reference_logits(self, sequence):
        """For each token of the reply, from one pass over the whole text with no cache."""
        fed = self.reference.embed_tokens(torch.tensor(sequence.token_ids[:-1], dtype=torch.long))
        x = torch.cat([sequence.prompt, fed])[None]
        positions = torch.arange(x.shape[1])[None]
        if sequence.prompt_positions is not None:
            after = sequence.prompt_positions[-1] + 1 + torch.arange(len(fed))[:, None]
            positions = torch.cat([sequence.prompt_positions, after]).T[:, None]
        hidden = self.reference(inputs_embeds=x, position_ids=positions, use_cache=False).last_hidden_state
        return hidden[0, sequence.prompt_length - 1 :] @ self.tensors["lm_head.weight"].float().T


@cache
def family(name):
    config = CONFIGS[name]
    rope = {"rope_type": "default", "rope_theta": config.rope_theta}
    if config.mrope_sections:
        rope["mrope_section"] = list(config.mrope_sections)
    sizes = {
        "vocab_size": config.vocabulary,
        "hidden_size": config.hidden,
        "intermediate_size": config.mlp_width,
        "num_hidden_layers": config.layers,
        "num_attention_heads": config.heads,
        "num_key_value_heads": config.kv_heads,
        "head_dim": config.head_dim,
        "rms_norm_eps": config.norm_eps,
        "rope_parameters": rope,
    }
    if name == "granite-docling":
        reference = LlamaModel(LlamaConfig(**sizes))
    elif name == "deepseek-ocr":
        experts = {"n_routed_experts": 12, "num_experts_per_tok": 3, "moe_intermediate_size": 24}
        layers = ["dense", "sparse", "sparse"]
        reference = DeepseekOcr2TextModel(DeepseekOcr2TextConfig(**sizes, **experts, mlp_layer_types=layers))
    elif name == "glm-ocr":
        reference = GlmOcrTextModel(GlmOcrTextConfig(**sizes))
    else:
        reference = PaddleOCRTextModel(PaddleOCRTextConfig(**sizes))

    tensors = dict(_as_published(randomise(reference).state_dict()))
    head = torch.randn(config.vocabulary, config.hidden, generator=torch.Generator().manual_seed(1))
    tensors["lm_head.weight"] = head / 4
    return Family(config, reference, {name: tensor.bfloat16() for name, tensor in tensors.items()})


def _as_published(state):
    """DeepSeek stores each expert apart, where transformers stacks them."""
    for name, tensor in state.items():
        prefix, _, part = name.partition("mlp.experts.")
        if not part:
            yield name, tensor
            continue
        names = ("gate_proj", "up_proj") if part == "gate_up_proj" else (part,)
        for index, expert in enumerate(tensor):
            for piece_name, piece in zip(names, expert.chunk(len(names)), strict=True):
                yield f"{prefix}mlp.experts.{index}.{piece_name}.weight", piece
