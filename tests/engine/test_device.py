"""Choosing a device and a number format, and fitting a model in its memory."""

import platform
import threading
from types import SimpleNamespace

import pytest
import torch
from nvidia_driver import install_gpus
from stand_ins import ScriptedReader, element, reply_of

from ocrcli import ModelError
from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.core.errors import DeviceError, NoMemoryError
from ocrcli.core.events import Observer
from ocrcli.core.options import resolve_options
from ocrcli.engine import cpu, linear, memory
from ocrcli.engine.device import CPU_FLOAT32, Placement, choose_placement
from ocrcli.layout import doclayout
from ocrcli.models import granite_docling
from ocrcli.models.weights import Weights
from ocrcli.readers import loading


@pytest.fixture
def hardware(monkeypatch):
    def pretend(capabilities=(), mps=False):
        install_gpus(monkeypatch, *["T4"] * len(capabilities))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(capabilities))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capabilities[device.index])
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    return pretend


@pytest.mark.parametrize(
    ("machine", "device", "expected"),
    [
        ({}, "auto", "cpu in float32"),
        ({"mps": True}, "auto", "mps in float32"),
        ({"capabilities": [(9, 0)]}, "auto", "cuda:0 in bfloat16"),
        ({"capabilities": [(7, 5)]}, "auto", "cuda:0 in float32"),
        ({"capabilities": [(8, 6), (6, 1)]}, "cuda:1", "cuda:1 in float32"),
        ({"capabilities": [(9, 0)]}, "cpu", "cpu in float32"),
    ],
)
def test_bfloat16_only_where_the_hardware_has_it(hardware, machine, device, expected):
    hardware(**machine)
    assert str(choose_placement(device)) == expected


@pytest.mark.parametrize(
    ("device", "dtype", "message"),
    [
        ("cuda:1", "auto", "sees 1 CUDA"),
        ("mps", "auto", "Apple silicon"),
        ("cuda", "bfloat16", "no bfloat16"),
    ],
)
def test_what_the_machine_lacks_is_named(hardware, device, dtype, message):
    hardware(capabilities=[(7, 5)])
    with pytest.raises(ModelError, match=message):
        choose_placement(device, dtype)


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over_unless_it_is_named(hardware, monkeypatch):
    hardware(capabilities=[(6, 1)])
    install_gpus(monkeypatch, "GTX 1080")
    assert choose_placement("auto") == CPU_FLOAT32
    with pytest.raises(ModelError, match=r"GTX 1080.*no kernels.*pip install"):
        choose_placement("cuda")


def test_weights_go_to_mps_from_one_thread(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    threads, weights = set(), Weights({}, Placement(torch.device("mps"), torch.float32))
    weights.layers(8, lambda *_: threads.add(threading.current_thread()) or torch.nn.Identity())
    assert threads == {threading.current_thread()}


def test_a_containers_limit_counts(monkeypatch, tmp_path):
    monkeypatch.setattr("ocrcli.core.machine._CGROUP", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=64e9))
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.free_bytes(torch.device("cpu")) == 64e9
    (tmp_path / "memory.max").write_text("1000000000\n")
    with pytest.raises(ModelError, match=r"needs 2\.0 GB"):
        memory.require_memory(torch.device("cpu"), "a model", 2.0)


def test_a_refused_allocation_is_explained():
    cpu = torch.device("cpu")
    with pytest.raises(ModelError, match="Ran out of memory on cpu"), memory.explain_out_of_memory(cpu):
        torch.empty(2**60, dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="size"), memory.explain_out_of_memory(cpu):
        torch.ones(2) + torch.ones(3)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="FBGEMM is for x86")
def test_packing_changes_no_result_and_is_used_only_where_that_holds(either_kernels):
    generator = torch.Generator().manual_seed(0)
    weight = torch.randn(20000, 24, generator=generator)  # more rows than one part holds
    bias, x = torch.randn(20000, generator=generator), torch.randn(2, 3, 24, generator=generator)
    past_float16 = (weight * 2**17).bfloat16()
    for stored, packs in [
        (weight.bfloat16(), True),
        (weight.half(), True),
        (weight, False),
        (past_float16, cpu.AVAILABLE),
    ]:
        layer = linear.make_linear(stored, bias, CPU_FLOAT32)
        assert isinstance(layer, linear.DenseLinear) != packs
        expected = torch.nn.functional.linear(x, stored.float(), bias)
        assert (layer(x) - expected).abs().max() < 1e-6 * expected.abs().max()


@pytest.mark.parametrize(
    ("model", "capability", "free_gb", "dtype"),
    [
        ("paddleocr-vl", 8, 5.0, torch.bfloat16),
        ("glm-ocr", 8, 5.0, torch.bfloat16),
        ("paddleocr-vl", 7, 5.0, torch.float16),
        ("glm-ocr", 7, 5.0, torch.float16),
        ("glm-ocr", 7, 15.0, torch.float32),
    ],
)
def test_the_two_small_models_are_admitted_to_what_a_6_gb_card_leaves(
    monkeypatch, model, capability, free_gb, dtype
):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (capability, 5))
    for module in (memory, loading):
        monkeypatch.setattr(module, "free_bytes", lambda device: free_gb * 1e9)
    assert loading.fitting_placement(find_checkpoint(model), resolve_options(device="cuda")).dtype == dtype


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`", True),
        ("cuDNN error: CUDNN_STATUS_ALLOC_FAILED", True),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED", True),
        ("Invalid buffer size: 18.04 GB", True),
        ("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm(handle)`", False),
    ],
)
def test_each_librarys_way_of_running_out_of_memory_is_known(message, expected):
    assert memory.is_out_of_memory(RuntimeError(message)) == expected


def test_the_layout_model_has_its_place_in_the_budget(hardware, monkeypatch, tiny):
    hardware(capabilities=[(8, 6)])
    monkeypatch.setattr(memory, "free_bytes", lambda device: 2.8e9)
    paddle, options = find_checkpoint("paddleocr-vl"), {"model": "paddleocr-vl", "device": "cuda"}
    loading.fitting_placement(paddle, resolve_options(layout="none", **options))
    with pytest.raises(ModelError, match=r"needs 3\.0 GB"):
        loading.fitting_placement(paddle, resolve_options(**options))

    reserved, size = [], loading.size_scheduler
    monkeypatch.setattr(loading, "size_scheduler", lambda *given: reserved.append(given[1]) or size(*given))
    for layout in ("auto", "none"):
        loading.load_reader(
            find_checkpoint(str(tiny("paddleocr-vl"))), resolve_options(layout=layout), Observer()
        )
    assert reserved[0] - reserved[1] >= doclayout._PAGE_BYTES


@pytest.mark.parametrize(("model", "kind"), [("auto", DeviceError), ("paddleocr-vl", NoMemoryError)])
def test_a_small_gpu_is_at_fault_only_if_the_user_did_not_name_the_model(hardware, monkeypatch, model, kind):
    hardware(capabilities=[(8, 6)])
    monkeypatch.setattr(memory, "free_bytes", lambda device: 2e9)
    with pytest.raises(ModelError, match="Too little memory") as raised:
        loading.fitting_placement(
            find_checkpoint("paddleocr-vl"), resolve_options(model=model, device="cuda")
        )
    assert raised.type is kind


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("load", "The GPU mps fails: no kernel. Update torch"),
        ("memory", "Ran out of memory on mps"),
        ("step", "The GPU mps fails: no kernel. Update torch"),
        ("reply", "on mps in float32, so its text cannot be trusted.*--device cpu"),
    ],
)
def test_a_failed_trial_is_laid_to_the_gpu_and_not_to_the_checkpoint(
    hardware, monkeypatch, tiny_granite, stage, message
):
    def fail(*_):
        raise RuntimeError("MPS backend out of memory" if stage == "memory" else "no kernel")

    hardware(mps=True)
    reader, load = ScriptedReader(), granite_docling.load
    reader.script = fail if stage in ("step", "memory") else lambda _: reply_of(element("text", "nonsense"))
    monkeypatch.setattr(loading, "NativeReader", lambda *_, **__: reader)
    monkeypatch.setattr(
        granite_docling, "load", fail if stage == "load" else lambda folder, _: load(folder, CPU_FLOAT32)
    )
    options = resolve_options(device="mps", no_verify=False)
    with pytest.raises(DeviceError, match=message):
        loading.load_reader(find_checkpoint(str(tiny_granite)), options, Observer())
