"""A real keyword spotter keeps to its instructions, arena, code and stack. Each repeats exactly."""

import pytest

from edgekern._report import Report
from edgekern.deploy.targets import find_target
from support.compiled import require_tools_for
from support.firmware_figures import CORES, measure, over_limits
from support.zoo_models import Model

NAME = "dscnn_int8"


@pytest.fixture(scope="module")
def stem(tmp_path_factory):
    return Model(tmp_path_factory.mktemp("zoo"), NAME).export().program.with_suffix("")


@pytest.mark.parametrize("core", CORES)
def test_dscnn_is_within_its_limits(stem, core, tmp_path):
    require_tools_for(find_target(core, Report()))
    assert over_limits(NAME, measure(stem, core, tmp_path)) == {}
