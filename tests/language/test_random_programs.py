"""Seeded random programs, against Triton. EDGEKERN_FUZZ_RUNS sets how many."""

import os

import pytest

from support.random_programs import PROGRAMS, random_program


@pytest.mark.parametrize("seed", range(int(os.environ.get("EDGEKERN_FUZZ_RUNS", "12"))))
def test_random_program(oracle, file, seed):
    source, arguments = random_program(seed)
    file.write_text(source)
    options = {"checked": seed % 8 == 5, "isa": "generic" if seed % 8 == 6 else None}
    oracle.check(file, "kernel", (PROGRAMS,), *arguments, options=options)
