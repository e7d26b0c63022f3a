"""PP-DocLayout on random weights: against transformers' networks and processors, and short of memory."""

import json
import subprocess
import sys
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import numpy as np
import pytest
import torch
from random_models.layout import random_layout_model
from safetensors.torch import load_file, save_file
from stand_ins import noise
from torch.utils._python_dispatch import TorchDispatchMode

from ocrcli.core.errors import ModelError
from ocrcli.core.events import Observer
from ocrcli.layout import doclayout
from ocrcli.layout.chains import ranks_from_links
from ocrcli.layout.detections import layout_input, regions_of
from ocrcli.layout.doclayout import DocLayout, confident
from ocrcli.layout.loading import load_detector
from ocrcli.models.doclayout import Queries, _boxes_around, load, masks_of

CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)
KINDS = {"v3": (3, {}), "v3 from anchors": (3, {"mask_enhanced": False}), "v4": (4, {"deform_pred": True})}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Returns transformers' tiny network of a kind, and the folder that it is saved in."""

    @cache
    def save(kind):
        version, settings = KINDS[kind]
        model = random_layout_model(False, version, num_queries=12, decoder_layers=2, **settings)
        model.save_pretrained(folder := tmp_path_factory.mktemp("layout"))
        return model, folder

    return save


@cache
def processor(version):
    """Returns transformers' own. Its module imports torchvision, which only its resizing uses."""
    missing = dict.fromkeys(
        ("torchvision", "torchvision.transforms", "torchvision.transforms.v2"), MagicMock()
    )
    import_module("transformers.image_processing_backends"), import_module("scipy.sparse.csgraph")
    name = f"pp_doclayout_v{version}"
    with patch.dict(sys.modules, missing):
        module = import_module(f"transformers.models.{name}.image_processing_{name}")
    return object.__new__(getattr(module, f"PPDocLayoutV{version}ImageProcessor"))


def pages(count):
    return [layout_input(noise((9 + seed, 12), seed)) for seed in range(count)]


def as_floats(inputs):
    return torch.from_numpy(np.stack(inputs)).permute(0, 3, 1, 2) / 255


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
@torch.inference_mode()
def test_the_network_equals_transformers(saved, kind):
    (model, folder), pixels = saved(kind), as_floats(pages(2))
    ours, theirs = load(folder)(pixels), model(pixels)
    assert_close(ours.logits, theirs.logits)
    assert_close(ours.boxes, theirs.pred_boxes)
    assert not torch.allclose(*ours.boxes, atol=0.01)  # so the pixels count
    if kind == "v4":
        assert_close(ours.precedes, theirs.relative_order_logits)
        assert_close(ours.leads_to, theirs.successor_order_logits)
    else:
        assert_close(masks_of(ours.mask_weights, ours.mask_features), theirs.out_masks)
        ranks = ours.precedes.sigmoid().sum(dim=1).argsort().argsort()
        assert torch.equal(ranks, processor(3)._get_order_seqs(theirs.order_logits))


def test_boxes_are_drawn_round_masks_as_in_transformers():
    module = import_module("transformers.models.pp_doclayout_v3.modeling_pp_doclayout_v3")
    masks = torch.rand(2, 50, 20, 20, generator=torch.Generator().manual_seed(0)) < 0.005
    assert not masks.any(dim=(2, 3)).all()
    assert_close(_boxes_around(masks), module.mask_to_box_coordinate(masks, torch.float32))


@torch.inference_mode()
def test_v4s_detections_are_those_of_transformers_processor():
    torch.manual_seed(0)
    logits, boxes = torch.randn(3, 40, 25) - 3, torch.rand(3, 40, 10)
    precedes, leads_to = torch.randn(3, 40, 40), torch.randn(3, 40, 40) - 1.5 - 1e4 * torch.eye(40)
    logits[2] = -9
    outputs = SimpleNamespace(logits=logits, pred_boxes=boxes, warp_params=None)
    outputs.relative_order_logits, outputs.successor_order_logits = precedes, leads_to
    expected = processor(4).post_process_object_detection(outputs, 0.3, [(1, 1)] * 3)
    found = confident(Queries(logits, boxes, precedes, leads_to))
    assert len(set(found[0].order)) < len(found[0].order)  # a query has two labels
    assert regions_of(found[2], 100, 100) == []
    for ours, theirs in zip(found, expected, strict=True):
        order = ranks_from_links(*ours.links)[ours.order].argsort(kind="stable")
        for field, key in [("labels",) * 2, ("scores",) * 2, ("boxes",) * 2, ("corners", "polygon_points")]:
            assert_close(torch.from_numpy(getattr(ours, field)[order]), theirs[key])


@pytest.mark.parametrize("rarity", [0, 1, 1.5, 2, 9])
def test_v4s_order_is_that_of_transformers_processor_whatever_the_cycles_and_forks(rarity):
    for seed in range(25):
        precedes, leads_to = np.random.default_rng(seed).normal(size=(2, seed, seed)).astype(np.float32)
        links = 3 * (precedes - precedes.T), leads_to - rarity - 1e4 * np.eye(seed)
        assert ranks_from_links(*links).tolist() == processor(4)._decode_reading_order(*links).tolist()


def test_v4s_slanted_lines_stay_apart_though_their_boxes_overlap():
    line = torch.tensor([-0.4, -0.2, 0.4, 0.15, 0.4, 0.2, -0.4, -0.15]) + 0.5
    boxes = torch.stack([torch.cat([torch.tensor([0.5, down]), line]) for down in (0.51, 0.4)])
    logits, second_is_first = torch.full((1, 2, 25), -9.0), torch.tensor([[[-9.0, -9], [9, -9]]])
    logits[..., 22] = 9
    upper, lower = regions_of(*confident(Queries(logits, boxes[None], *[second_is_first] * 2)), 100, 200)
    assert (upper.box, lower.box) == ((10, 40, 90, 120), (10, 62, 90, 142))
    assert (upper.mask[47, 25], lower.mask[47, 25]) == (True, False)


def test_v4_is_saved_and_loaded_under_the_names_of_its_makers_converter(saved):
    names = load_file(saved("v4")[1] / "model.safetensors")
    heads = ("decoder_roor_order_head.1.weight", "decoder_global_pointer.q_proj.weight", "s2r_fusion.a")
    assert {f"model.{head}" for head in heads} <= set(names)


@pytest.mark.parametrize("kind", ["v3 from anchors", "v4"])
def test_a_batch_gives_each_page_what_it_gets_alone_and_never_waits_for_the_device(saved, kind):
    class Ops(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            names.add(op.overloadpacket.__name__)
            return op(*args, **kwargs or {})

    detect, names = DocLayout(saved(kind)[1], CPU, Observer()), set()
    for name, tensor in detect._network.state_dict().items():
        if "class_embed" in name and name.endswith("bias"):
            tensor.zero_()
    alone = detect(pages(2))
    with Ops():
        together = detect._detect(pages(2))
    assert not names & {
        "item",
        "_local_scalar_dense",
        "is_nonzero",
        "nonzero",
        "lift_fresh_copy",
        "batch_norm",
    }
    for one, other in zip(alone, together, strict=True):
        regions = [[(r.label, *np.round(r.box)) for r in regions_of(each, 99, 99)] for each in (one, other)]
        assert regions[0] == regions[1] != []


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("type", "must be PP-DocLayoutV3 or V4"),
        ("tensor", "is missing"),
        ("config", "Cannot load"),
        ("setting", "not supported"),
    ],
)
def test_a_wrong_checkpoint_is_refused(saved, tmp_path, fault, message):
    folder = saved("v4")[1]
    config, tensors = (
        json.loads((folder / "config.json").read_text()),
        load_file(folder / "model.safetensors"),
    )
    if fault == "tensor":
        del tensors["model.enc_score_head.bias"]
    faulty = {"type": config | {"model_type": "pp_doclayout_v2"}, "config": []}
    faulty["setting"] = config | {"learn_initial_query": True}
    (tmp_path / "config.json").write_text(json.dumps(faulty.get(fault, config)))
    save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match=message):
        load_detector(str(tmp_path), "cpu", Observer(), "pp-doclayout")


@pytest.fixture
def gpu(monkeypatch):
    """A stand-in that has `room` for so many pages, and notes each pass. A page's detections are the page."""
    gpu = SimpleNamespace(room=99, free=10**12, passes=[], error=torch.OutOfMemoryError("CUDA out of memory"))
    network = MagicMock(**{"parts.config.num_labels": 25})
    network.to.side_effect = lambda device: setattr(gpu, "weights_on", device)

    def detect(self, batch):
        assert gpu.weights_on == self._device
        gpu.passes.append((self._device.type, len(batch)))
        if self._device == GPU and len(batch) > gpu.room:
            raise gpu.error
        return [*batch]

    gpu.weights_on = CPU
    monkeypatch.setattr(doclayout.doclayout, "load", lambda _: network)
    monkeypatch.setattr(doclayout, "free_bytes", lambda _: gpu.free)
    monkeypatch.setattr(DocLayout, "_detect", detect)
    return gpu


def passes(gpu, detect, count):
    gpu.passes.clear()
    assert detect([*range(count)]) == [*range(count)]
    return gpu.passes


def test_batches_are_as_large_as_memory_allows(gpu):
    detect = DocLayout(None, GPU, Observer())
    assert passes(gpu, detect, 20) == [("cuda", 16), ("cuda", 4)]
    assert passes(gpu, detect, 0) == []
    gpu.free = 6 * doclayout._PAGE_BYTES
    assert passes(gpu, detect, 4) == [("cuda", 3), ("cuda", 1)]
    for device in ("cpu", "mps"):
        gpu.weights_on = CPU
        assert passes(gpu, DocLayout(None, torch.device(device), Observer()), 2) == [(device, 1)] * 2


@pytest.mark.parametrize("message", ["CUDA out of memory", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED"])
def test_running_out_of_memory_halves_the_batch_and_at_last_moves_to_the_cpu(gpu, message):
    detect, gpu.room, gpu.error = DocLayout(None, GPU, Observer()), 3, RuntimeError(message)
    assert passes(gpu, detect, 8) == [("cuda", 8), ("cuda", 4), *[("cuda", 2)] * 4]
    gpu.room = 0
    with pytest.warns(UserWarning, match="ran out of memory on cuda:0, so it runs on the CPU"):
        assert passes(gpu, detect, 2) == [("cuda", 2), ("cuda", 1), ("cpu", 1), ("cpu", 1)]


def test_a_gpu_that_fails_its_trial_is_not_used_but_a_later_fault_is_not_hidden(gpu):
    sound = DocLayout(None, GPU, Observer())
    gpu.room, gpu.error = 0, RuntimeError("cuDNN error: CUDNN_STATUS_NOT_INITIALIZED")
    with pytest.raises(RuntimeError, match="cuDNN"):
        sound([0])
    with pytest.warns(UserWarning, match=r"cannot run on cuda:0 \(cuDNN error"):
        detect = DocLayout(None, GPU, Observer())
    assert passes(gpu, detect, 1) == [("cpu", 1)]


def test_the_steps_around_the_network_import_no_torch():
    code = "import sys, ocrcli.layout.loading, ocrcli.layout.crops; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
