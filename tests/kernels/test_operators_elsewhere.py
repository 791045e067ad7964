"""The cases of test_operators.py, under ASan and UBSan, and on NEON."""

import os

import pytest

from operator_suite import declared, replay

NAMES = sorted(declared.operators())
# Each case gets only some of the settings, unless the run is to be long.
OPTIONS = () if "EDGEKERN_FUZZ_RUNS" in os.environ else ("--thin",)


@pytest.mark.parametrize("toolchain", ["sanitizers", "aarch64"])
def test_every_operator(toolchain, shared_folder):
    replay.build(shared_folder, toolchain, NAMES)  # First, while another process may be recording.
    replay.record(shared_folder, NAMES)
    done = replay.replay(shared_folder, toolchain, NAMES, options=OPTIONS)
    assert f"{len(NAMES)} of {len(NAMES)} operators pass" in done.stdout, done.stdout
