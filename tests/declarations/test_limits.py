"""Input over a stated limit is refused by name, within 1 GB of memory."""

import json
import resource
import sys

import pytest

from support.tools import edgekern, run, write

DTYPES = "[Byte, Char, Short, Int]"


def wide_entry(tensors):
    names = [f"a{i}" for i in range(tensors)]
    arguments = ", ".join(f"Tensor {name}" for name in names)
    arg_meta = ", ".join(f"{name}: [{DTYPES}, any]" for name in names)
    kernel = f"{{kernel_name: f, arg_meta: {{{arg_meta}}}}}"
    return f"- func: my::f({arguments}) -> ()\n  kernels:\n  - {kernel}\n"


def alias_bomb():
    levels = (f"- &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(12))
    return "- &a0 [x]\n" + "".join(levels)


CASES = {
    "65,536": lambda: wide_entry(9),
    "65,536 for one operator": lambda: (
        wide_entry(8) + "  - {kernel_name: g, arg_meta: {a0: Half}}\n"
    ),
    "32 MiB": lambda: "#" * (33 * 2**20),
    "32 levels": lambda: "[" * 1_000_000,
    "2,000,000 values": alias_bomb,
    "2,000,000 values, with": lambda: f"- &a {'x' * 2**20}\n" + "- *a\n" * 1000,
    "1,024 kernels": lambda: "- op: add.out\n  kernels:\n" + "  - kernel_name: f\n" * 1025,
    "255 arguments": lambda: wide_entry(256),
    "16,384 characters": lambda: f"- func: {'f' * 20_000}() -> ()\n",
    "16 dimensions": lambda: f"- op: add.out\n  dim_order_alias: {{D: {list(range(17))}}}\n",
    "500 errors": lambda: "- x\n" * 100_000,
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


@pytest.mark.parametrize("limit", CASES)
def test_the_message_names_the_limit(limit, tmp_path):
    path = write(tmp_path / "ops.yaml", CASES[limit]())
    done = run(sys.executable, "-m", "edgekern", "check", path, status=1, preexec_fn=cap_memory)
    assert f"limit of {limit}" in done.stderr
    assert len(done.stderr) < 200_000


def test_exactly_the_limit_of_keys_is_accepted_and_generates_little(tmp_path):
    path = write(tmp_path / "ops.yaml", wide_entry(8))
    (operator,) = json.loads(edgekern("list", path, "--json").stdout)
    assert len(set(operator["kernels"][0]["keys"])) == 65_536
    edgekern("gen", path, "-o", tmp_path)
    assert (tmp_path / "ops/functions.h").stat().st_size < 5000
