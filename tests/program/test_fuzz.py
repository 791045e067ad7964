"""Seeded mutation of real files. Only `ProgramError` may escape, and what is accepted is usable.

EDGEKERN_FUZZ_RUNS sets the number of mutants of each file. A failure leaves its mutant on disk.
"""

import contextlib
import os
import random

from edgekern.errors import ProgramError
from edgekern.program import Tensor, read_bytes, read_data, read_program, tensor_bytes

RUNS = int(os.environ.get("EDGEKERN_FUZZ_RUNS", "300"))

EDGES = [0, 1, 2, 4, 8, 16, 0x7F, 0x80, 0xFF, 0x7FFF, 0xFFFF, 2**31 - 1, 2**31, -4, -1]


def mutate(original, rng):
    data = bytearray(original)
    for _ in range(rng.choice([1, 1, 2, 4])):
        width = rng.choice([1, 2, 4, 4, 8])
        at, other = (rng.randrange(len(data) // width) * width for _ in range(2))
        old = int.from_bytes(data[at : at + width], "little")
        new = rng.choice(
            [
                rng.choice(EDGES),
                old ^ 1 << rng.randrange(8 * width),
                old + rng.choice([-8, -4, -1, 1, 4, 8]),
                other - at,
                int.from_bytes(data[other : other + width], "little"),
            ]
        )
        data[at : at + width] = (new % 256**width).to_bytes(width, "little")
    if rng.random() < 0.05:
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(16)] = rng.randbytes(rng.randrange(16))
    return data


def use_ranges(file, ranges=()):
    for where in (*file.segments, *(entry.data for entry in file.named_data.values()), *ranges):
        assert len(read_bytes(file, where)) == where.size


def use_program(program):
    use_ranges(program, [d.data for method in program.methods for d in method.delegates])
    for method in program.methods:
        for value in method.values:
            if isinstance(value, Tensor) and value.data:
                assert len(tensor_bytes(program, value)) == value.nbytes
        for call in method.kernel_calls():
            assert len([method.values[index] for index in call.stack]) == len(call.arguments)


def fuzz(source, mutant, read, use):
    original, rng, accepted = source.read_bytes(), random.Random(source.name), 0
    for _ in range(RUNS):
        mutant.write_bytes(mutate(original, rng))
        records = None
        with contextlib.suppress(ProgramError):
            records = read(mutant)
        if records:
            use(records)
            accepted += 1
    assert 0 < accepted < RUNS


def test_fuzz_the_program_reader(each_export, tmp_path):
    fuzz(each_export, tmp_path / "mutant.pte", read_program, use_program)


def test_fuzz_the_data_reader(exported_data, tmp_path):
    fuzz(exported_data, tmp_path / "mutant.ptd", read_data, use_ranges)
