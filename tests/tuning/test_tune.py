"""`edgekern tune` from end to end. On a board, its verdicts do not depend on the clock."""

import json

import numpy as np
import pytest

from edgekern._report import Report
from edgekern.deploy.targets import find_target, runs_here
from edgekern.deploy.tuning.bench import Bench
from support.tools import edgekern, require_tool, write
from support.tuning import models_in, write_product, write_twice

BOARD = "--target=cortex-m4"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "edgekern.toml", "")
    return tmp_path / "edgekern-profiles"


@pytest.fixture
def doubler(tmp_path):
    require_tool("arm-none-eabi-g++", "gcc-arm-none-eabi")
    require_tool("qemu-system-arm", "qemu-system-arm")
    return *write_twice(tmp_path, 1024, 1), BOARD


def test_each_shape_gets_the_fastest_right_configuration(doubler, project, tmp_path):
    keys = "--set=job_id=mine", "--set=pgo_extra_write_key=team"
    tuned = edgekern("tune", *doubler, *keys, "--json")
    figures = json.loads(tuned.stdout)

    ((key, name),) = figures["choices"].items()
    assert key.endswith("in my::twice.out(x=[1024])")
    assert name == "BLOCK=128, FACTOR=2"
    assert f"'BLOCK=256, FACTOR=3' is rejected for '{key}': a step's result" in tuned.stderr
    assert "trial 3 of at most 8: kept 1 of" in tuned.stderr
    (record,) = models_in(project / "mine.json")
    assert record["choices"] == figures["choices"]
    steps = sum(record["step_nanoseconds"].values())
    assert steps == pytest.approx(figures["tuned"]["instructions"], rel=0.05)
    assert (project / "team.json").read_text() == (project / "mine.json").read_text()

    inputs = np.arange(1024, dtype=np.float32), np.float32([5])
    np.savez("in.npz", *inputs)
    run = "run", *doubler, "--inputs=in.npz", "--outputs=out.npz", "--json"
    untuned = json.loads(edgekern(*run).stdout)
    used = edgekern(*run, "--set=job_id=mine")
    after = json.loads(used.stdout)
    assert "warning" not in used.stderr
    assert (untuned["profile"], after["profile"]) == (None, str(project / "mine.json"))
    assert untuned["instructions"] == pytest.approx(figures["untuned"]["instructions"], abs=80)
    assert after["instructions"] == pytest.approx(figures["tuned"]["instructions"], abs=80)
    assert after["instructions"] < untuned["instructions"] / 2
    for ours, given in zip(np.load("out.npz").values(), inputs, strict=True):
        np.testing.assert_array_equal(ours, 2 * given)

    source = tmp_path / "twice.py"
    source.write_text(source.read_text().replace("mask=i < n)\n", "mask=n > i)\n"))
    stale = edgekern("compile", *doubler, "-o", "out", "--set=job_id=mine")
    assert f"a choice is stale: '{key}' is not in the model" in stale.stderr


def test_an_interrupted_tuning_goes_on_where_it_stopped(doubler, project, monkeypatch):
    built, build = [], Bench.build

    def interrupted_once(self, answers, **options):
        built.append(answers)
        if len(built) == 2:
            raise KeyboardInterrupt
        return build(self, answers, **options)

    monkeypatch.setattr(Bench, "build", interrupted_once)
    assert "interrupted" in edgekern("tune", *doubler, status=130).stderr
    assert not list(project.iterdir())

    resumed = edgekern("tune", *doubler)
    assert "resuming after trial 1" in resumed.stderr
    assert built[0] not in built[1:]
    assert built[2] == built[1]
    assert "--set job_id=doubler" in resumed.stdout
    (record,) = models_in(project / "doubler.json")
    assert [*record["choices"].values()] == ["BLOCK=128, FACTOR=2"]

    again = edgekern("tune", *doubler, "--set=tuning_trials=1")
    assert "trial 1 of at most 1: kept 1 of 1" in again.stderr
    assert models_in(project / "doubler.json") == [record]

    afresh = edgekern("tune", *doubler, "--set=tuning_trials=0")
    assert "Kept none of 0 alternatives" in afresh.stdout
    (record,) = models_in(project / "doubler.json")
    assert (record["choices"], bool(record["step_nanoseconds"])) == ({}, True)


def test_on_this_machine_it_writes_a_profile_that_builds_take(tmp_path, project):
    model, job = write_product(tmp_path / "product.pte"), "--set=job_id=host"
    tuned = edgekern("tune", model, job, "--set=tuning_trials=1", "--threads=2", "--json")
    figures = json.loads(tuned.stdout)
    assert (figures["trials"], figures["tried"], figures["threads"]) == (1, 1, 2)
    assert figures["tuned"]["latency_ms"] <= figures["untuned"]["latency_ms"]
    (record,) = models_in(project / "host.json")
    assert (record["threads"], len(record["step_nanoseconds"])) == (2, 1)
    assert edgekern("compile", model, "-o", "out", job).stderr.count("warning") == 0


def test_an_emulator_that_counts_nothing_is_refused(tmp_path):
    if runs_here(find_target("aarch64", Report())):
        pytest.skip("this machine is one")
    require_tool("qemu-aarch64", "qemu-user")
    refused = edgekern("tune", write_product(tmp_path / "m.pte"), "--target=aarch64", status=1)
    assert "counts no instructions" in refused.stderr


def test_a_damaged_profile_is_refused_before_the_work_and_kept(tmp_path, project):
    profile = write(project / "m.json", "<<<<<<< HEAD")
    refused = edgekern("tune", write_product(tmp_path / "m.pte"), status=1)
    assert "m.json:1:1: error: the profile is damaged" in refused.stderr
    assert "choices" not in refused.stderr
    assert profile.read_text() == "<<<<<<< HEAD"
