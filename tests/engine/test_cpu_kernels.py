"""The C kernels against torch in float64, at sizes that leave every kind of remainder."""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.nn import functional

from ocrcli.engine import cpu
from ocrcli.models.vision import attend_all

can_build = (sys.platform, platform.machine()) == ("linux", "x86_64") and shutil.which("gcc")
pytestmark = pytest.mark.skipif(not can_build, reason="the kernels are built by gcc on x86 Linux")


@pytest.fixture(scope="module")
def sixteen_lanes(tmp_path_factory):
    """AVX-512's arithmetic, in instructions that any x86 processor has."""
    built = tmp_path_factory.mktemp("kernels") / "kernels.so"
    flags = ["-shared", "-fPIC", "-O1", "-fopenmp", "-DLANES=16", "-Wall", "-Werror", "-Wno-psabi"]
    subprocess.run(["gcc", *flags, *Path(cpu.__file__).parent.glob("*.c"), "-o", built, "-lm"], check=True)
    return cpu.open_library(str(built))


@pytest.fixture(autouse=True, params=[("installed", 1), ("installed", 3), ("sixteen lanes", 2)], ids=str)
def library(request, monkeypatch):
    build, threads = request.param
    assert cpu.AVAILABLE, "the install did not build the kernels"
    if build != "installed":
        monkeypatch.setattr(cpu, "_library", request.getfixturevalue("sixteen_lanes"))
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(0)


@pytest.fixture
def integer_units(request):
    is_installed = request.node.callspec.params["library"][0] == "installed"
    if is_installed and torch.backends.cpu.get_cpu_capability() == "AVX512" and not cpu.HAS_INTEGER_UNITS:
        pytest.skip("the AVX-512 build multiplies integers by VNNI, which this processor lacks")


def row_errors(found, expected):
    assert found.shape == expected.shape
    return (found - expected).norm(dim=-1) / expected.norm(dim=-1)


def assert_close(found, expected):
    assert found.shape == expected.shape
    assert (found - expected).abs().max() <= 3e-6 * expected.abs().max()


@pytest.mark.parametrize(("outputs", "inputs"), [(1, 1), (7, 33), (16, 64), (41, 5), (100, 1500)])
def test_linear(outputs, inputs):
    weight, bias, scales = torch.randn(outputs, inputs).bfloat16(), torch.randn(outputs), torch.rand(outputs)
    whole = torch.randint(-127, 128, (outputs, inputs), dtype=torch.int8)
    for rows in (*range(1, 14), 49, 1300):
        x = torch.randn(rows, 2 * inputs)[:, ::2]
        assert_close(cpu.PanelLinear(weight, bias)(x), x.double() @ weight.double().T + bias)
        assert_close(cpu.PanelLinear(whole, None, scales)(x), x.double() @ whole.double().T * scales)


@pytest.mark.parametrize(("outputs", "inputs"), [(100, 64), (137, 576), (4100, 128), (160, 3072)])
@pytest.mark.usefixtures("integer_units")
def test_integer_linear_is_close_for_each_row_whatever_its_neighbours(outputs, inputs):
    weight, bias = torch.randn(outputs, inputs).bfloat16(), torch.randn(outputs)
    layer = cpu.IntegerLinear(weight, bias)
    x = torch.randn(70, inputs) * torch.logspace(0, 6, 70)[:, None]
    whole = layer(x)
    assert row_errors(whole, x.double() @ weight.double().T + bias).max() < 0.02
    for rows in range(1, 10):
        assert torch.equal(layer(x[:rows]), whole[:rows])
    assert torch.equal(layer(torch.zeros(inputs)), bias)


@pytest.mark.parametrize("uneven", ["outlier", "mean"])
@pytest.mark.usefixtures("integer_units")
def test_an_outlier_or_a_mean_does_not_round_the_rest_of_a_row_away(uneven):
    weight, x = torch.randn(256, 1024), torch.randn(8, 1024)
    if uneven == "outlier":
        weight[:, 5], x[:, 5] = 0, 60
    else:
        weight, x = weight - weight.mean(dim=1, keepdim=True), x + 2
    assert row_errors(cpu.IntegerLinear(weight, None)(x), x @ weight.T).max() < 0.04


@pytest.mark.parametrize(
    ("images", "places", "heads", "size"), [(1, 1, 1, 4), (2, 97, 3, 72), (1, 401, 1, 10), (1, 256, 2, 64)]
)
@pytest.mark.usefixtures("integer_units")
def test_attention_in_integers(images, places, heads, size):
    qkv = 2 * torch.randn(images, places, 3, heads, size)
    assert row_errors(cpu.attend_in_integers(qkv), attend_all(qkv.double())).max() < 0.005


@pytest.mark.parametrize("number", [0.0, 3.0, -3.0])
@pytest.mark.usefixtures("integer_units")
def test_equal_places_which_give_the_largest_sums_do_not_wrap(number):
    qkv = torch.full((1, 300, 3, 1, 64), number)
    torch.testing.assert_close(cpu.attend_in_integers(qkv), torch.full((1, 300, 64), number))


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
@pytest.mark.usefixtures("integer_units")
def test_integers_hide_no_overflow(bad):
    x = torch.rand(2, 64)
    x[1, 40] = bad
    finite = cpu.IntegerLinear(torch.randn(9, 64), None)(x).isfinite()
    assert finite[0].all() and not finite[1].any()
    for part in range(3):
        qkv = torch.rand(1, 300, 3, 1, 8)
        qkv[0, 150, part, 0, 3] = bad
        assert not cpu.attend_in_integers(qkv)[0, 150, 3].isfinite()


def test_linear_refuses_what_it_would_read_past():
    layer = cpu.PanelLinear(torch.ones(4, 8).bfloat16(), None)
    for wrong in (torch.ones(2, 7), torch.ones(2, 8).half()):
        with pytest.raises(ValueError, match="8 float32 inputs"):
            layer(wrong)


@pytest.mark.parametrize(
    ("images", "places", "heads", "size"), [(1, 1, 1, 4), (2, 97, 3, 72), (1, 400, 1, 10)]
)
def test_attention_within_images(images, places, heads, size):
    qkv = 2 * torch.randn(images, places, 3, heads, size)
    assert_close(attend_all(qkv), attend_all(qkv.double()))


@pytest.mark.parametrize(
    ("heads", "kv_heads", "size"), [(9, 3, 64), (16, 2, 128), (2, 2, 6), (3, 1, 8), (2, 2, 32)]
)
@pytest.mark.parametrize(
    "shares", [[(0, 1)], [(700, 1)], [(190, 5)], [(189, 12)], [(0, 230)], [(5, 3), (400, 1), (96, 7)]]
)
def test_attention_over_the_cache_stores_new_keys_and_reads_no_others(heads, kv_heads, size, shares):
    stored = torch.full((len(shares), 2 * kv_heads, 720, size), torch.nan)
    fed = torch.randn(1, sum(tokens for _, tokens in shares), heads + 2 * kv_heads, size)
    queries, fresh = fed.split([heads, 2 * kv_heads], dim=2)
    runs, expected, first = [], [], 0
    for row, (cached, tokens) in enumerate(shares):
        stored[row, :, :cached] = torch.randn(2 * kv_heads, cached, size)
        both = torch.cat([stored[row, :, :cached], fresh[0, first : first + tokens].transpose(0, 1)], dim=1)
        seen = torch.arange(cached + tokens) <= cached + torch.arange(tokens)[:, None]
        own = queries[0, first : first + tokens].transpose(0, 1).double()
        attended = functional.scaled_dot_product_attention(
            own, *both.double().chunk(2), seen, enable_gqa=True
        )
        expected.append(attended.transpose(0, 1).flatten(1))
        runs.append((first, tokens, row * stored.stride(0), cached + 1))
        first += tokens
    assert_close(cpu.attend(queries, fresh, stored, torch.tensor(runs), causal=True)[0], torch.cat(expected))
    assert stored.isfinite().sum() == sum(map(sum, shares)) * 2 * kv_heads * size


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_an_overflow_is_not_hidden(bad):
    qkv = torch.rand(1, 300, 3, 1, 8)
    qkv[0, 150, 1] = bad
    assert not attend_all(qkv).isfinite().any()
    assert not cpu.gate(torch.tensor([bad, 1.0])).isfinite().any()


@pytest.mark.parametrize(("rows", "size"), [(1, 2), (5, 38), (300, 576)])
def test_row_ops(rows, size):
    x, weight = torch.randn(rows, size) * torch.logspace(-2, 2.5, size), torch.randn(size)
    wide = x.double()
    assert_close(cpu.rms_norm(x, weight, 1e-2), torch.rms_norm(wide, [size], weight.double(), 1e-2))
    torch.testing.assert_close(cpu.gelu_tanh(x.clone()), functional.gelu(wide, approximate="tanh").float())
    gates = torch.cat([x, x.flip(1)], dim=1)
    torch.testing.assert_close(cpu.gate(gates), (functional.silu(wide) * wide.flip(1)).float())

    heads, (cos, sin) = torch.randn(rows, 5, size), torch.randn(2, rows, 1, size)
    expected = heads.clone()
    expected[:, :3] = heads[:, :3] * cos + heads[:, :3].roll(size // 2, dims=-1) * sin
    cpu.rotate(heads[:, :3], cos, sin)
    assert_close(heads, expected)
