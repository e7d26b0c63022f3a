"""Compiles, for cards that are not here, each kernel launch that the real models' sizes lead to.

A process of its own, because Triton cannot both interpret and compile. `--all` adds cards and sizes.
"""

import re
import subprocess
import sys
import tempfile

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from ocrcli.engine.gpu import attention, experts

POINTERS = {
    torch.float32: "*fp32",
    torch.float16: "*fp16",
    torch.bfloat16: "*bf16",
    torch.int64: "*i64",
    torch.uint8: "*u8",
}
# Compute capability, the format that it runs in, and the shared memory that a block may have.
CARDS = [(90, torch.bfloat16, 227 * 1024), (75, torch.float32, 64 * 1024), (75, torch.float16, 64 * 1024)]
ALL = "--all" in sys.argv
if ALL:
    CARDS += [(90, torch.float32, 227 * 1024), (86, torch.bfloat16, 99 * 1024)]


class Compiler:
    def __init__(self, kernel):
        self.kernel = kernel

    def __getitem__(self, grid):
        return self

    def __call__(self, *arguments, num_stages=3, num_warps=4, **constants):
        kinds = [
            POINTERS[a.dtype] if torch.is_tensor(a) else "fp32" if isinstance(a, float) else "i32"
            for a in arguments
        ]
        signature = dict(zip(self.kernel.arg_names, kinds + ["constexpr"] * len(constants), strict=True))
        aligned = {(index,): [["tt.divisibility", 16]] for index, kind in enumerate(kinds) if "*" in kind}
        compiled = triton.compile(
            ASTSource(self.kernel, signature, constants, aligned),
            target=GPUTarget("cuda", capability, 32),
            options={"num_stages": num_stages, "num_warps": num_warps},
        )
        name, shared, spilled = self.kernel.__name__, compiled.metadata.shared, stack_bytes(compiled)
        print(f"sm_{capability} {name} {dtype} {shared} bytes shared, {spilled} spilled")
        assert shared <= shared_bytes
        assert not spilled


def stack_bytes(compiled):
    """A thread's stack, where the values go that its registers cannot hold."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(compiled.asm["cubin"])
        file.flush()
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True
        )
    return int(re.search(r"STACK:(\d+)", usage)[1])


def empty(*shape, dtype):
    return torch.empty(shape, dtype=dtype, device="meta")


attention.attend_share, attention.join_shares = map(Compiler, (attention.attend_share, attention.join_shares))
experts.multiply_expert = Compiler(experts.multiply_expert)
for capability, dtype, shared_bytes in CARDS:  # noqa: B007
    is_whole = ALL or capability == 90
    for heads, kv_heads, size in [(16, 2, 128), (9, 3, 64), (16, 8, 128), (10, 10, 128)][
        : 4 if is_whole else 1
    ]:
        starts, lengths = empty(4, 2 * kv_heads, dtype=torch.int64), empty(4, dtype=torch.int64)
        attention.attend(empty(4, heads, size, dtype=dtype), empty(4096, size, dtype=dtype), starts, lengths)
    for bits, rows in [(0, 6), (0, 6000), (8, 6), (4, 6), (4, 6000)] if is_whole else [(0, 6)]:
        x, bounds = empty(rows, 1280, dtype=dtype), empty(65, dtype=torch.int64)
        weights = empty(64, 1792 * 1280 * (bits or 8) // 8, dtype=torch.uint8 if bits else dtype)
        scales = empty(64, 1792 * 20, dtype=torch.float32) if bits else weights
        experts.multiply(x, bounds, weights, scales, scales, bits, 64 if bits else 1)
