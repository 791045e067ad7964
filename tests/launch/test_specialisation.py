"""Which integers a launch is compiled for. Each test reads the forms from the log."""

import json
import logging
import sys

import numpy as np
import pytest

import edgekern
import edgekern.language as tl
from edgekern.errors import RecompileLimitExceeded
from support.tools import run, write


@pytest.fixture(autouse=True)
def defaults(caplog):
    caplog.set_level(logging.DEBUG)
    with edgekern.config.patch(unbacked_sources=None):
        yield


@pytest.fixture
def causes(caplog):
    """Launches a new kernel with each pair, and gives why each form after the first was made."""

    @edgekern.jit
    def divide(out, n, sizes, SHIFT: tl.constexpr = 0):
        for _ in range(2):
            n += sizes[0]
        tl.store(out, n // 2 + SHIFT)

    def launch(*pairs, **keywords):
        caplog.clear()
        for n, size in pairs:
            out = np.zeros(1, np.int32)
            divide[(1,)](out, n, (size,), **keywords)
            assert out[0] == n // 2 + size + keywords.get("SHIFT", 0)
        said = (r.message.partition("compiling divide: ")[2] for r in dict.fromkeys(caplog.records))
        return [text for text in said if text and "first launch" not in text]

    return launch


def went(name, before, after):
    return f"argument '{name}' went from int32 {before} to int32 {after}"


ANY = "of any value"


def test_a_size_that_changes_becomes_dynamic_and_the_others_stay(causes):
    assert causes((4, 2), (4, 2), (6, 2), (8, 2), (4, 2)) == [went("n", 4, ANY)]
    assert causes((1, 2), (0, 2)) == [went("n", ANY, 1), went("n", 1, 0)]
    assert causes((6, 3), (8, 4)) == [went("sizes[0]", 2, ANY)]


@pytest.mark.parametrize("option", ["dynamic_shapes", "automatic_dynamic_shapes"])
def test_each_value_is_compiled_for(causes, option):
    with edgekern.config.patch({option: False}):
        assert causes((4, 2), (1, 2), (4, 2)) == [went("n", 4, 1)]
        assert causes((6, 2)) == [went("n", 1, 6)]


def test_all_start_dynamic_unless_there_are_no_dynamic_shapes(causes):
    with edgekern.config.patch(assume_static_by_default=False):
        assert causes((4, 2), (6, 3)) == []
        with edgekern.config.patch(dynamic_shapes=False):
            assert causes((4, 2), (6, 2))[-1] == went("n", 4, 6)


@pytest.mark.parametrize("names", ["n sizes", "divide.n sizes[0]", "*"])
def test_sources(causes, names):
    with edgekern.config.patch(dynamic_shapes=False, unbacked_sources=names):
        assert causes((4, 2), (1, 3), (0, 1)) == []


def test_a_dynamic_source_is_still_compiled_for_1(causes):
    with edgekern.config.patch(dynamic_sources=["n", "other.sizes"]):
        assert causes((4, 2), (6, 2), (1, 2)) == [went("n", ANY, 1)]
        assert causes((6, 3)) == [went("sizes[0]", 2, ANY)]


def test_at_the_limit_the_general_form_is_used_and_the_cause_is_logged_once(causes, caplog):
    with edgekern.config.patch(automatic_dynamic_shapes=False, recompile_limit=2):
        assert len(causes((4, 2), (6, 2), (8, 2), (10, 3), (1, 0))) == 2
    (warning,) = (r.message for r in set(caplog.records) if r.levelno == logging.WARNING)
    assert f"divide has reached its recompile_limit of 2: {went('n', 6, 8)}" in warning


def test_a_limit_can_be_an_error(causes):
    with edgekern.config.patch(accumulated_recompile_limit=1, fail_on_recompile_limit_hit=True):
        causes((4, 2))
        with pytest.raises(RecompileLimitExceeded, match=r"accumulated.*'SHIFT' went from 0 to 1"):
            causes((4, 2), SHIFT=1)
        assert causes((4, 2)) == []


SCRIPT = """\
import sys
import numpy as np
import edgekern
import edgekern.language as tl

@edgekern.jit
def put(out, n, m):
    tl.store(out, n * m)

for n in sys.argv[1:]:
    put[(1,)](out := np.zeros(1, np.int32), int(n), 3)
    assert out[0] == int(n) * 3
"""


def test_a_second_run_of_a_job_starts_with_what_was_dynamic(tmp_path, shared_folder):
    def compilations(folder, job_id, script=SCRIPT):
        options = f"verbose = true\njob_id = '{job_id}'\nprofile_dir = '../profiles'\n"
        write(tmp_path / folder / "edgekern.toml", options)
        path = write(tmp_path / folder / "script.py", script)
        env = {"PATH": "/usr/bin:/bin", "PYTHONPATH": ":".join(sys.path)}
        env["EDGEKERN_CACHE_DIR"] = str(shared_folder / "kernel_cache")
        return run(sys.executable, path, 5, 6, 7, cwd=path.parent, env=env).stderr

    assert compilations("first", "nightly").count("compiling put") == 2
    (record,) = json.loads((tmp_path / "profiles/nightly.json").read_text())["kernels"]
    assert record["dynamic"] == ["n"]
    elsewhere = compilations("second checkout", "nightly")
    assert elsewhere.count("compiling put") == elsewhere.count("edgekern: found") == 1
    assert compilations("first", "other").count("compiling put") == 2
    changed = compilations("first", "nightly", SCRIPT.replace("n * m", "m * n"))
    assert "stale" in changed
    assert changed.count("compiling put") == 2


def test_an_extra_profile_without_a_job_is_warned_of(causes, caplog):
    with edgekern.config.patch(pgo_extra_read_key="team"):
        causes((4, 2))
    (warning,) = (r.message for r in set(caplog.records) if r.levelno == logging.WARNING)
    assert warning.startswith("pgo_extra_read_key and")
