"""`edgekern run` on emulated boards: results, figures, faults and limits."""

import json

import numpy as np
import pytest
import torch

from edgekern._report import Report
from edgekern.deploy.image import Image
from edgekern.deploy.targets import find_target
from edgekern.errors import KernelError
from support.compiled import Program, assert_close, require_tools_for
from support.programs import call, tensor, write_program
from support.tools import edgekern, write

BOARDS = ("cortex-m4", "cortex-m55", "cortex-m0", "rv32")
HEAP = {"malloc", "_malloc_r", "calloc", "free", "sbrk", "_sbrk", "_Znwj", "__cxa_guard_acquire"}

OPS = """
- func: "my::act.out(Tensor what, *, Tensor(a!) out) -> Tensor(a!)"
  kernels: [{arg_meta: null, kernel_name: my::act}]
"""
# The input says what to do, and how much of it.
KERNEL = """
#include <edgekern/kernel.h>

namespace my::native {

using namespace edgekern;

Tensor& act(KernelContext&, const Tensor& what, Tensor& out) {
  const int32_t* words = what.const_data_ptr<int32_t>();
  int32_t amount = words[1];
  if (words[0] == 0) {
#ifdef __arm__
    asm volatile(".syntax unified\\n 1: subs %0, #1\\n bne 1b" : "+l"(amount) : : "cc");
#else
    asm volatile("1: addi %0, %0, -1\\n bnez %0, 1b" : "+r"(amount));
#endif
  } else if (words[0] == 1) {
    volatile char* const bytes = static_cast<char*>(__builtin_alloca(amount));
    while (amount) bytes[--amount] = 1;
  } else if (words[0] == 2) {
    *out.mutable_data_ptr<int32_t>() = *reinterpret_cast<volatile int32_t*>(amount);
  } else if (words[0] == 3) {
    __builtin_trap();
  }
  while (words[0] == 4) asm volatile("");
  return out;
}

}  // namespace my::native
"""
LOOP, STACK, READ, TRAP, HANG = range(5)


@pytest.fixture(params=BOARDS)
def board(request):
    require_tools_for(find_target(request.param, Report()))
    return request.param


def layers(path, rows=3, width=7):
    x, weight, product, out = (tensor(sizes=[size, width]) for size in (rows, width, rows, rows))
    calls = [call("aten::mm.out", x, weight, product), call("aten::tanh.out", product, out)]
    return write_program(path / "model.pte", calls, inputs=[x, weight], outputs=[out])


def test_a_float_model_without_a_heap_or_an_unaligned_access(board, tmp_path, monkeypatch):
    if board == "rv32":
        # QEMU forgives this core an unaligned access, as it does not a Cortex-M0.
        monkeypatch.setenv("CXXFLAGS", "-fsanitize=alignment -fsanitize-undefined-trap-on-error")
    program, x, weight = Program(layers(tmp_path), board), torch.randn(3, 7), torch.randn(7, 7)
    assert_close(program.call("forward", x, weight), (x @ weight).tanh())
    assert not HEAP & {name for name, _, _ in Image(program.built.program).symbols}


@pytest.fixture(scope="module")
def acting(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acting")
    what, out = tensor("Int", [2]), tensor("Int", [1])
    model = write_program(
        folder / "model.pte", [call("my::act.out", what, out)], inputs=[what], outputs=[out]
    )
    flags = ["--library", write(folder / "ops.yaml", OPS), "--inputs", folder / "in.npz"]
    flags += ["--source", write(folder / "act.cpp", KERNEL), "--json"]

    def act(board, what, amount=0, *more, status=0):
        np.savez(folder / "in.npz", np.array([what, amount], np.int32))
        done = edgekern("run", model, "--target", board, *flags, *more, status=status)
        return done.stderr if status else json.loads(done.stdout)

    return act


def test_instructions_and_stack_are_measured(board, acting):
    short, long = (acting(board, LOOP, rounds) for rounds in (1, 500_001))
    assert long["instructions"] - short["instructions"] == pytest.approx(1_000_000, abs=130)
    assert short["latency_ms"] is None
    shallow, deep = (acting(board, STACK, size)["stack_bytes"] for size in (1000, 4000))
    assert deep - shallow == pytest.approx(3000, abs=16)
    assert shallow < 2000


@pytest.mark.parametrize(
    ("target", "what", "amount", "message"),
    [
        ("cortex-m4", READ, 0x70000000, "an access to an address without memory, at 0x"),
        ("cortex-m4", TRAP, 0, "in my::native::act"),
        ("cortex-m0", READ, 0x20000001, "an unaligned access"),
        ("cortex-m0", STACK, 15_000, "stack"),
        ("rv32", TRAP, 0, "a trap"),
    ],
)
def test_a_fault_is_a_clear_error(acting, target, what, amount, message):
    require_tools_for(find_target(target, Report()))
    assert message in acting(target, what, amount, status=1)


def test_a_hang_is_a_clear_error(acting):
    require_tools_for(find_target("cortex-m4", Report()))
    error = acting("cortex-m4", HANG, 0, "--set", "firmware_timeout_seconds=1", status=1)
    assert "the firmware hangs" in error


def test_a_wrong_input_is_refused_on_the_board(tmp_path):
    with pytest.raises(KernelError, match=r"input_1 must be Float \[7, 7\]"):
        Program(layers(tmp_path), "cortex-m4").call("forward", torch.ones(3, 7), torch.ones(7, 6))


def test_what_does_not_fit_is_refused_with_the_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEKERN_THREADS", "2")  # Only --threads applies to a board.
    flags = ("--target", "cortex-m0", "-o", tmp_path / "out")
    error = edgekern("compile", layers(tmp_path, 8, 64), *flags, status=1).stderr
    assert "bytes of RAM, but cortex-m0 has 16,384" in error
    assert "20,480 for inputs and outputs" in error

    require_tools_for(find_target("cortex-m4", Report()))
    small = write(tmp_path / "small.yaml", "base: cortex-m4\nboard: {flash_bytes: 2k}\n")
    error = edgekern("run", layers(tmp_path), "--target", small, status=1).stderr
    assert "bytes of flash, but small has 2,048" in error
