"""Profiles: their files, their options, and what a build makes of them."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from edgekern._config import read_options
from edgekern._report import Report
from edgekern.deploy.compiler import compile_model
from edgekern.deploy.job import Job
from edgekern.deploy.targets import find_target
from edgekern.profiles.file_format import from_bytes, to_text
from edgekern.profiles.records import KernelRecord, ModelRecord
from edgekern.profiles.store import open_store
from support.tools import cmake_configure, edgekern, run, write
from support.tuning import models_in, write_product

TARGET = "x86-64-v3"
KEY = "matmul 1x24x40 by 40x48, read in place"
SMALL_TILE = "tile 3x24, depth 40, prefetch none, unrolled by 1"


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    return write_product(tmp_path_factory.mktemp("product") / "m.pte")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, product):
    shutil.copy(product, tmp_path)
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "edgekern.toml", "")
    return tmp_path


def job_with(*settings):
    return Job("m.pte", "m", find_target(TARGET, Report()), read_options(settings))


def save(*settings, choice=SMALL_TILE, **subject):
    """Returns the job's own file."""
    job = job_with(*settings)
    store = open_store(job.options, pytest.fail)
    store.save(ModelRecord(replace(job.subject(), **subject), 1, {KEY: choice}, {"a step": 1500}))
    return store.write_paths[0]


def generate(*settings, target=TARGET, flags=()):
    """Whether the choice was taken, and the warnings."""
    settings = (f"--set={setting}" for setting in settings)
    done = edgekern("compile", "m.pte", "-o", "out", f"--target={target}", *settings, *flags)
    with open("out/m/model.cpp") as file:  # noqa: PTH123
        return "3x24 tile" in file.read(), done.stderr.partition("warning: ")[2]


def test_job_id_names_the_profile_that_is_read(project):
    assert save("job_id=a") == project / "edgekern-profiles/a.json"
    assert generate("job_id=a") == (True, "")
    assert generate() == (False, "")
    is_taken, warning = generate("job_id=b")
    assert not is_taken
    assert warning.startswith("there is no such profile")


def test_the_extra_read_key_serves_where_the_jobs_own_does_not():
    save("job_id=team")
    assert generate("job_id=mine", "pgo_extra_read_key=team") == (True, "")
    save("job_id=mine", choice=SMALL_TILE.replace("3x24", "4x16"))
    assert generate("job_id=mine", "pgo_extra_read_key=team") == (False, "")
    assert "do nothing without a job_id" in generate("pgo_extra_read_key=team")[1]


def test_the_extra_write_key_gets_a_copy_and_is_not_read():
    save("job_id=mine", "pgo_extra_write_key=team").unlink()
    assert generate("job_id=team") == (True, "")
    assert not generate("job_id=mine", "pgo_extra_write_key=team")[0]


def test_profile_dir_is_found_from_anywhere_in_the_project(project, monkeypatch):
    assert save("job_id=a", "profile_dir=elsewhere") == project / "elsewhere/a.json"
    assert not generate("job_id=a")[0]
    assert generate("job_id=a", "profile_dir=elsewhere") == (True, "")
    (project / "below").mkdir()
    monkeypatch.chdir(project / "below")
    assert read_options().profile_dir == project / "edgekern-profiles"


def test_a_build_with_a_profile_is_the_same_in_another_checkout(project, tmp_path_factory):
    save("job_id=a")
    other = shutil.copytree(project, tmp_path_factory.mktemp("checkout") / "other")
    command = "edgekern", "compile", "m.pte", "-o", "out", f"--target={TARGET}", "--set=job_id=a"
    for folder in project, other:
        assert not run(*command, cwd=folder).stderr.count("warning")
    run("diff", "-r", project / "out", other / "out")
    assert "3x24 tile" in (other / "out/m/model.cpp").read_text()


def test_step_times_reach_the_compiler():
    save("job_id=a")
    compiled = compile_model(job_with("job_id=a"), Report(), print)
    assert compiled.guidance.step_seconds == {"a step": 1.5e-6}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"compiler_fingerprint": "0"}, "stale: it was made by another edgekern"),
        ({"model_fingerprint": "0", "model": "kws.pte"}, "foreign: it is for kws.pte, and not m"),
        ({"target_fingerprint": "0"}, "foreign: it is for another kind of x86-64-v3"),
        ({"choice": "tile 99x99"}, f"stale: '{KEY}' has no alternative 'tile 99x99'"),
    ],
)
def test_a_profile_for_something_else_is_reported_and_ignored(change, reason):
    save("job_id=a", **change)
    is_taken, warning = generate("job_id=a")
    assert not is_taken
    assert reason in warning


def test_what_makes_a_profile_stale_or_foreign(project):
    save("job_id=a")
    assert "foreign: it is for x86-64-v3, and not" in generate("job_id=a", target="aarch64")[1]
    assert "with other options" in generate("job_id=a", "disabled_passes=fuse")[1]
    library = f"--library={write(project / 'ops.yaml', '[]')}"
    assert "its libraries have changed" in generate("job_id=a", flags=[library])[1]
    assert generate("job_id=a", "memory_budget=1m") == (True, "")
    write_product(project / "m.pte", rows=25)
    assert "stale: m.pte or its libraries have changed" in generate("job_id=a")[1]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"models"', '=======\n"models"', "damaged: Expecting property name"),
        ('"edgekern_profile": 1', '"edgekern_profile": 2', "has version 2, and this"),
        ("1500", "-1", "models[0].step_nanoseconds['a step'] must be a whole number"),
        ('"threads"', '"thread"', "models[0] has no key 'threads'"),
        ('"threads": 1', '"threads": 1, "threads": 2', "has the key 'threads' twice"),
    ],
)
def test_an_unreadable_profile_is_reported_and_ignored(old, new, reason):
    path = save("job_id=a")
    path.write_text(path.read_text().replace(old, new))
    is_taken, warning = generate("job_id=a")
    assert not is_taken
    assert reason in warning


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_may_be_saved_on_windows(encoding):
    path = save("job_id=a")
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert generate("job_id=a") == (True, "")


def test_writers_at_once_lose_nothing_and_give_one_order():
    def add(number):
        save("job_id=a", model_fingerprint=str(number))
        store = open_store(read_options(["job_id=a"]), pytest.fail)
        store.note(KernelRecord("kernel", "0", frozenset({f"n{number}"})))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(7, -1, -1)))
    path = save("job_id=a", model_fingerprint="0")
    assert [model["model_fingerprint"] for model in models_in(path)] == [*"01234567"]
    assert json.loads(path.read_text())["kernels"][0]["dynamic"] == [f"n{n}" for n in range(8)]
    assert to_text(from_bytes(path.read_bytes(), "")) == path.read_text()
    assert [*path.parent.iterdir()] == [path]


PROJECT = f"""
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES CXX)
find_package(edgekern CONFIG REQUIRED)
edgekern_add_model(m MODEL m.pte TARGET {TARGET} SET job_id=a)
"""


def test_cmake_generates_again_when_a_profile_comes_changes_or_goes(project, tmp_path_factory):
    write(project / "CMakeLists.txt", PROJECT)
    cmake_configure(project, build := tmp_path_factory.mktemp("build"))

    def built():
        said = run("cmake", "--build", build, "--target", "m_generate").stdout
        return "Generating" in said, "3x24 tile" in (build / "m_generated/m/model.cpp").read_text()

    assert built() == (True, False)
    assert built() == (False, False)
    path = save("job_id=a")
    assert built() == (True, True)
    assert built() == (False, True)
    path.write_text(path.read_text().replace("3x24", "4x16"))
    assert built() == (True, False)
    path.unlink()
    assert built() == (True, False)
