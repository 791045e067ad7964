"""Seeded fuzzing of the YAML and selection readers. EDGEKERN_FUZZ_RUNS makes it longer."""

import os
import random
import re
from pathlib import Path

from support.tools import edgekern, write

RUNS = int(os.environ.get("EDGEKERN_FUZZ_RUNS", "400"))
LIBRARIES = [path.read_bytes() for path in sorted(Path(__file__).with_name("cases").glob("*.yaml"))]
SELECTABLE = """
- op: relu.out
- op: convolution.out
  kernels: [{arg_meta: {input: Float, weight: Float, out: Float}, kernel_name: convolve}]
"""
SELECTION = b"""\
include_all_operators: false
operators:
  aten::relu.out: {is_root_operator: true, include_all_overloads: false, debug_info: [a]}
et_kernel_metadata:
  aten::relu.out: ["v1/6;0,1|6;0,1|6;0,1", default]
  aten::convolution.out:
  - v1/6;0,2,3,1|6;0,2,1,3|6;0,2,3,1|6;0,2,3,1
"""
PIECES = (
    b"[ ] { } : , - ? * & *a &a << null '' 0 -1 99 [] {} [[]] any out Float \xff \\ | ; ::".split()
)


def mutate(seeded, data):
    """Mostly by whole tokens, so that many mutants are still YAML and get further in."""
    tokens = re.findall(rb"[\w.]+|\s+|.", data) or [b""]
    for _ in range(seeded.randint(1, 3)):
        place = seeded.randrange(len(tokens))
        tokens[place] = seeded.choice([b"", seeded.choice(PIECES), seeded.choice(tokens)])
    return b"".join(tokens)


def fuzz(path, seeds, *command):
    seeded, statuses = random.Random(0), set()
    for _ in range(RUNS):
        path.write_bytes(mutate(seeded, seeded.choice(seeds)))
        outcome = edgekern(*command, status=None)
        assert outcome.status == 0 or f"{path}:" in outcome.stderr, path.read_bytes()
        statuses.add(outcome.status)
    assert statuses == {0, 1}


def test_operator_yaml(tmp_path):
    path = tmp_path / "ops.yaml"
    fuzz(path, LIBRARIES, "gen", path, "-o", tmp_path)


def test_selections(tmp_path):
    path = tmp_path / "selected_operators.yaml"
    library = write(tmp_path / "ops.yaml", SELECTABLE)
    fuzz(path, [SELECTION], "gen", library, "--selection", path, "-o", tmp_path)
