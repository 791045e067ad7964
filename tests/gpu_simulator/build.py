"""Builds the stand-ins for libcudart and libcublasLt, once for each version of their sources."""

import pytest


def built_simulator(toolkit, shared_folder):
    pytest.skip("the simulator is not there yet")
