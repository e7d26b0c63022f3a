"""Counts what PaddleOCR-VL and GLM-OCR would hold on a GPU in bfloat16. It needs no GPU and no weights.

    python benchmarks/card_memory.py

The real code runs at full size on tensors that have shapes but no contents, and every live tensor's bytes
are added up. The driver's own memory and the allocator's slack are not seen.
"""

import json
import tempfile
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from random_models import BLUEPRINTS
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ocrcli.engine.attention import CausalAttention
from ocrcli.engine.cache import bytes_per_token
from ocrcli.engine.device import Placement
from ocrcli.models.glm_ocr import GlmOcr
from ocrcli.models.paddleocr_vl import PaddleOcrVl
from ocrcli.models.vocabulary import ChatVocabulary
from ocrcli.models.weights import Weights

# A CPU's attention kernel holds as little as CUDA's, where the meta device's would hold all the scores.
PLACEMENT = Placement(torch.device("cpu"), torch.bfloat16)
# A full pack of 4,096 image tokens or more: four of PaddleOCR-VL's largest images, or GLM-OCR's one.
CASES: dict[str, tuple[Any, int]] = {"paddleocr-vl": (PaddleOcrVl, 4), "glm-ocr": (GlmOcr, 1)}


class LiveBytes(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.peak = 0
        self._storages: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    @property
    def now(self) -> int:
        return sum(storage.nbytes() for storage in self._storages)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        self._storages.update(t.untyped_storage() for t in tree_leaves(result) if isinstance(t, torch.Tensor))
        self.peak = max(self.peak, self.now)
        return result


class _NoCache(CausalAttention):
    """The cache is counted apart."""

    def __init__(self, config: Any, tokens: int) -> None:
        shape = (config.layers, 1, 2 * config.kv_heads, tokens, config.head_dim)
        cache: Any = type("Cache", (), {"config": config, "layers": torch.empty(1).expand(shape)})
        super().__init__(cache, [0], [tokens])


def count(name: str) -> str:
    (family, images), blueprint = CASES[name], BLUEPRINTS[name](True)
    with tempfile.TemporaryDirectory() as folder:
        blueprint.tokenizer.save(str(Path(folder, "tokenizer.json")))
        Path(folder, "chat_template.json").write_text(
            json.dumps({"chat_template": blueprint.files["chat_template.jinja"]})
        )
        vocabulary = ChatVocabulary(Path(folder))
    loaders = {
        name: partial(torch.empty, shape, dtype=torch.bfloat16) for name, shape in blueprint.shapes.items()
    }
    # Layers are built on threads, which the two modes would not reach.
    Weights.layers = lambda self, count, build: torch.nn.ModuleList(  # type: ignore[method-assign]
        build(self / str(index), index) for index in range(count)
    )
    with FakeTensorMode(allow_non_fake_inputs=True), LiveBytes() as live, torch.no_grad():
        settings = (blueprint.files[file] for file in ("config.json", "preprocessor_config.json"))
        model = family(*settings, vocabulary, Weights(loaders, PLACEMENT))
        weights = live.now
        prompt = model.prepare(Image.new("RGB", (4000, 3000)), "", {})
        live.peak = 0
        seen = torch.cat(list(model.encode([prompt] * images)))
        x, config = seen[None, : len(seen) // images], model.decoder.config
        model.decoder(x, torch.zeros(1, x.shape[1], 3), _NoCache(config, x.shape[1]))
    cache = 8192 * bytes_per_token(config, torch.bfloat16)
    figures = (weights, live.peak - weights, cache, live.peak + cache)
    return f"| {name} | {len(seen):,} | {' | '.join(f'{figure / 1e9:.2f} GB' for figure in figures)} |"


if __name__ == "__main__":
    print("| Model | Image tokens | Weights | Working memory | Smallest cache | Total |")
    for model_name in CASES:
        print(count(model_name))
