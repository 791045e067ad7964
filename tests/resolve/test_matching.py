"""Seeded random declarations and calls: the generator and the generated C++ follow the rules."""

import json
import random

import pytest

from support import matching
from support.native import RUNTIME_SOURCES, compile_cpp
from support.programs import call, tensor, write_program
from support.tools import edgekern, run, write

OPERATORS = 40
CALLS = 25

DRIVER = """
#include <ops/registry.h>
#include <iostream>
#include <vector>
using namespace edgekern;
extern "C" void edgekern_platform_log(const char*, const edgekern_status*) {}
struct Read {
  int dtype, rank, sizes[8];
  uint8_t order[8];
  Read() {
    std::cin >> dtype >> rank;
    for (int i = 0, dim; i < rank; ++i) std::cin >> sizes[i] >> dim, order[i] = dim;
  }
  Tensor view() const { return {ScalarType(dtype), nullptr, {sizes, size_t(rank)}, order}; }
};
int main() {
  for (std::string name; std::cin >> name;) {
    const Read x, out;
    KernelContext context;
    const Error error = ops::kernels().call(context, name.c_str(), x.view(), out.view());
    std::cout << (error == Error::NotImplemented ? context.message() : to_string(error)) << '\\n';
  }
}
"""


class World:
    """Two libraries of random kernels for each operator, and random calls."""

    def __init__(self, folder):
        seeded = random.Random(2)
        self.libraries = {
            f"t::f{i}.out": [matching.random_kernels(seeded, tries) for tries in (5, 3)]
            for i in range(OPERATORS)
        }
        self.calls = [
            (op, matching.random_call(seeded)) for op in self.libraries for _ in range(CALLS)
        ]
        self.files = [write(folder / f"{n}.yaml", self._yaml(n)) for n in (0, 1)]
        self.expected = [self._outcome(op, tensors) for op, tensors in self.calls]

    def _yaml(self, number):
        return "".join(
            matching.entry(op, {f"t::k{number}_{i}": p for i, p in enumerate(patterns[number])})
            for op, patterns in self.libraries.items()
        )

    def _outcome(self, op, tensors):
        if found := matching.choose(self.libraries[op], tensors):
            return "t::native::k{}_{}".format(*found)
        takes_dtypes = any(p.takes_dtypes(tensors) for ps in self.libraries[op] for p in ps)
        return "LayoutUnsupported" if takes_dtypes else "DtypeUnsupported"

    def model(self, path, calls):
        def planned(tensors):
            return (tensor(t.dtype, t.sizes, t.order) for t in tensors)

        return write_program(path, [call(op, *planned(tensors)) for op, tensors in calls])

    def run_generated(self, folder, calls, *selection):
        """Each stub fails with its own name, which shows that it was the one called."""
        edgekern("gen", *self.files, "-o", folder, *selection)
        edgekern("stubs", *self.files, "-o", folder / "stubs")
        stubs = "".join(f'#include "{path}"\n' for path in (folder / "stubs").iterdir())
        sources = [write(folder / "main.cpp", DRIVER + stubs), folder / "ops/registry.cpp"]
        compile_cpp(f"-I{folder}", *sources, *RUNTIME_SOURCES, "-o", folder / "driver")
        numbers = {"Float": 6, "Half": 5, "Int": 3, "Long": 4}
        words = [
            word
            for op, tensors in calls
            for word in (op, *(n for t in tensors for n in self._numbers(numbers[t.dtype], t)))
        ]
        done = run(folder / "driver", input=" ".join(map(str, words)))
        return [line.removesuffix(" is a stub") for line in done.stdout.splitlines()]

    @staticmethod
    def _numbers(dtype, t):
        return (
            dtype,
            len(t.order),
            *(n for pair in zip(t.sizes, t.order, strict=True) for n in pair),
        )


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    world = World(tmp_path_factory.mktemp("world"))
    assert {"LayoutUnsupported", "DtypeUnsupported", "t::native::k1_1"} <= set(world.expected)
    return world


def test_explain_follows_the_rules(world, tmp_path):
    model = world.model(tmp_path / "m.pte", world.calls)
    rows = json.loads(edgekern("explain", model, *world.files, "--json").stdout)
    assert [row["kernel"] for row in rows] == [k if "::" in k else None for k in world.expected]
    assert any("size-1" in row["reason"] for row in rows)


def test_generated_code_follows_the_rules(world, tmp_path):
    assert world.run_generated(tmp_path, world.calls) == world.expected


def test_selection_keeps_each_calls_kernel(world, tmp_path):
    served = [pair for pair in zip(world.calls, world.expected, strict=True) if "::" in pair[1]]
    calls, expected = zip(*served[::4], strict=True)
    model = world.model(tmp_path / "m.pte", calls)
    assert world.run_generated(tmp_path, calls, "--model", model) == list(expected)


def test_check_refuses_exactly_the_ambiguous_pairs(tmp_path):
    seeded = random.Random(3)
    pairs = [[matching.random_pattern(seeded) for _ in "ab"] for _ in range(300)]
    entries = [matching.entry(f"t::f{i}.out", {"a": a, "b": b}) for i, (a, b) in enumerate(pairs)]
    path = write(tmp_path / "ops.yaml", "".join(entries))
    errors = edgekern("check", path, status=1).stderr.splitlines()
    refused = [int(line.split(":")[1]) - 1 for line in errors if "ambiguous" in line]
    assert refused == [i for i, pair in enumerate(pairs) if matching.are_ambiguous(*pair)]
