"""@autotune at a launch. A scripted clock stands in for the real one."""

import numpy as np
import pytest

import edgekern
import edgekern.language as tl
from edgekern.errors import CompileTimeAssertionFailure
from edgekern.launch.trials import Bench


def define(*blocks):
    """It adds in place, so any trial that is not undone shows. A block of 2 gets it wrong."""

    @edgekern.autotune([edgekern.Config({"BLOCK": block}) for block in blocks], key=["n"])
    @edgekern.jit
    def increment(x, n, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK < 64, "too large")
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x + i, tl.load(x + i, mask=i < n) + (1.5 if BLOCK == 2 else 1), mask=i < n)

    return increment


@pytest.fixture
def launch(monkeypatch):
    """Gives the block that was used in the end, and those that were tried before."""
    blocks = []

    def scripted(self, run):
        run()
        return {2: 0.001, 4: 0.1, 8: 0.05, 16: 0.099}[blocks[-1]]

    monkeypatch.setattr(Bench, "_time", scripted)

    def launch(kernel, n=20):
        def grid(meta):
            blocks.append(meta["BLOCK"])
            return (edgekern.cdiv(n, meta["BLOCK"]),)

        blocks.clear()
        x = np.arange(n, dtype=np.float32)
        kernel[grid](x, n)
        np.testing.assert_array_equal(x, np.arange(n) + 1)
        return blocks[-1], set(blocks[:-1])

    return launch


def test_the_fastest_right_configuration_is_kept_for_each_key(launch, caplog):
    kernel = define(64, 4, 2, 8)
    assert launch(kernel) == (8, {64, 4, 2, 8})
    assert "other results in 'x' with BLOCK=2" in caplog.text
    assert launch(kernel) == (8, set())
    assert launch(kernel, 21) == (8, {64, 4, 2, 8})


def test_the_first_stays_unless_another_clearly_wins(launch):
    assert launch(define(4, 16))[0] == 4


def test_each_of_two_decorators_keeps_its_own_winner(launch):
    @edgekern.autotune([edgekern.Config({"SPARE": n}) for n in (0, 1)], key=["n"])
    @edgekern.autotune([edgekern.Config({"BLOCK": n}) for n in (4, 8)], key=["n"])
    @edgekern.jit
    def increment(x, n, BLOCK: tl.constexpr, SPARE: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x + i, tl.load(x + i, mask=i < n) + 1, mask=i < n)

    assert launch(increment) == (8, {4, 8})
    assert launch(increment) == (8, set())


def test_measuring_can_be_turned_off(launch):
    with edgekern.config.patch(autotune_launches=False):
        assert launch(define(4, 8)) == (4, set())


def test_if_none_runs_the_first_fault_is_raised(launch):
    with pytest.raises(CompileTimeAssertionFailure, match="too large"):
        launch(define(64, 128))


def test_a_job_remembers_its_winners(launch, tmp_path):
    with edgekern.config.patch(job_id="team", profile_dir=tmp_path):
        assert launch(define(4, 8)) == (8, {4, 8})
        assert launch(define(4, 8)) == (8, set())
        assert launch(define(4, 16)) == (4, {4, 16})
