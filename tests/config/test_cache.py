"""The cache itself, with products that need no compiler."""

import errno
import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from edgekern._config import read_options
from edgekern.errors import CppCompileError, EdgekernError
from edgekern.toolchain.cache import Cache, store
from support.tools import run, write

pytestmark = pytest.mark.usefixtures("project")

IN_ANOTHER_PROCESS = """
import os, signal, sys, time
from edgekern._config import read_options
from edgekern.toolchain.cache import Cache
cache = Cache(read_options(["cache_dir=cache", *sys.argv[1:]]))
"""


def cache(*settings):
    return Cache(read_options(["cache_dir=cache", *settings]))


def writing(text):
    return lambda folder: (folder / "product").write_text(text)


def text_of(entry):
    return (entry.folder / "product").read_text()


def test_a_key_is_made_once_for_each_tag_and_version(monkeypatch):
    assert not cache().entry("things", "a", writing("first")).was_cached
    again = cache().entry("things", "a", writing("second"))
    assert (again.was_cached, text_of(again)) == (True, "first")
    assert cache().find("things", "b") is None
    assert cache("cache_key_tag=new").find("things", "a") is None
    monkeypatch.setattr(store, "__version__", "99")
    assert cache().find("things", "a") is None


def test_with_caches_disabled_nothing_is_read_or_kept(project):
    cache().entry("things", "a", writing("kept"))
    before, disabled = sorted(project.rglob("*")), cache("force_disable_caches=1")
    entries = [disabled.entry("things", "a", writing(text)) for text in ("one", "two")]
    assert [text_of(entry) for entry in entries] == ["one", "two"]
    assert sorted(project.rglob("*")) == before


def swap_for_another(folder):
    other = cache().entry("things", "other", writing("wrong")).folder.parent
    shutil.rmtree(folder.parent)
    shutil.copytree(other, folder.parent)


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "product").write_text("righT"),
        lambda folder: (folder / "product").write_text(""),
        lambda folder: (folder / "product").unlink(),
        lambda folder: (folder / "product").chmod(0o700),
        lambda folder: (folder / "extra").touch(),
        lambda folder: (folder.parent / "seal").write_bytes(b"\0\xff"),
        lambda folder: (folder.parent / "seal").write_bytes(b""),
        shutil.rmtree,
        swap_for_another,
    ],
)
def test_a_damaged_entry_is_made_again(damage):
    damage(cache().entry("things", "a", writing("right")).folder)
    assert cache().find("things", "a") is None
    entry = cache().entry("things", "a", writing("right"))
    assert (entry.was_cached, text_of(entry)) == (False, "right")


def test_a_workspace_is_kept_unless_it_was_changed_from_outside():
    def add(folder):
        (folder / str(len(list(folder.iterdir())))).write_text("object")
        return folder

    cache().workspace("trees", "a", add)
    folder = cache().workspace("trees", "a", add)
    assert len(list(folder.iterdir())) == 2
    (folder / "0").write_text("damage")
    assert len(list(cache().workspace("trees", "a", add).iterdir())) == 1


@pytest.mark.parametrize("method", ["entry", "workspace"])
def test_a_kill_in_mid_write_leaves_nothing_that_is_used(method):
    killed = f"""
def make(folder):
    (folder / "product").write_text("hal")
    os.kill(os.getpid(), signal.SIGKILL)
cache.{method}("things", "a", make)
"""
    run(sys.executable, "-c", IN_ANOTHER_PROCESS + killed, status=-signal.SIGKILL)
    assert cache().find("things", "a") is None
    assert cache().workspace("things", "a", lambda folder: list(folder.iterdir())) == []


def test_many_processes_make_an_entry_once_while_others_are_evicted(project):
    program = """
def make(folder, key):
    with open("made", "a") as log:
        log.write(key + " ")
    for _ in range(4):
        with (folder / "product").open("a") as file:
            file.write(key * 500)
        time.sleep(0.001)
shared = cache.entry("things", "shared", lambda folder: make(folder, "shared"))
open(f"ready{os.getpid()}", "w").close()
for key in map(str, [*range(10)] * 4):
    entry = cache.entry("things", key, lambda folder: make(folder, key))
    assert (entry.folder / "product").read_text() == key * 2000
sys.stdin.read()
assert (shared.folder / "product").read_text() == "shared" * 2000
"""
    command = [sys.executable, "-c", IN_ANOTHER_PROCESS + program, "cache_size_limit=20k"]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(5)]
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0] * 5
    made = (project / "made").read_text().split()
    assert made.count("shared") == 1
    assert len(made) > 11


def test_the_limit_evicts_what_was_used_longest_ago_and_is_not_in_use():
    limited = cache("cache_size_limit=4500")
    held = limited.entry("things", "held", writing("x" * 1000))
    os.utime(held.folder.parent, (1, 1))
    for age, key in enumerate("abc", 2):
        os.utime(limited.entry("things", key, writing("x" * 900)).folder.parent, (age, age))
    assert limited.find("things", "a")
    limited.entry("things", "d", writing("x" * 900))
    assert [key for key in ("held", *"abcd") if not limited.find("things", key)] == ["b"]


def test_the_cache_is_private(project):
    folder = cache().entry("things", "a", writing("secret")).folder
    inside = [path for path in (folder, *folder.parents) if path.is_relative_to(project / "cache")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in inside} == {0o700}
    (project / "cache/v1").chmod(0o777)
    with pytest.raises(EdgekernError, match="nobody else may be able to write"):
        cache()


def test_a_file_in_the_place_of_the_folder(project):
    write(project / "cache", "")
    with pytest.raises(EdgekernError, match=r"(?s)cannot use the cache.*EDGEKERN_CACHE_DIR"):
        cache()


@pytest.mark.parametrize(
    "failure",
    [
        OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)),
        CppCompileError(["ld"], f"final link failed: {os.strerror(errno.EDQUOT)}"),
    ],
)
def test_a_full_disk_moves_the_build_and_leaves_no_litter(project, failure):
    def make(folder):
        (folder / "product").write_text("whole")
        if folder.is_relative_to(project):
            raise failure

    entry = cache().entry("things", str(failure), make)
    assert text_of(entry) == "whole"
    assert not list(project.rglob("product"))
    assert cache().find("things", str(failure)).folder == entry.folder


def test_a_read_only_cache_still_serves_and_the_rest_is_built_aside(project):
    cache().entry("things", "old", writing("old"))
    # Root ignores permissions, so each call that would write says what a read-only disk says.
    program = """
import errno
def refuse(event, arguments):
    is_write = event in ("os.mkdir", "os.utime") or (event == "open" and arguments[2] & 3)
    if is_write and "/cache" in str(arguments[0]):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))
sys.addaudithook(refuse)
for key in ("old", "new", "newer"):
    entry = cache.entry("things", key, lambda folder: (folder / "product").write_text("new"))
    print((entry.folder / "product").read_text(), entry.folder)
"""
    done = run(sys.executable, "-c", IN_ANOTHER_PROCESS + program)
    texts, folders = zip(*map(str.split, done.stdout.splitlines()), strict=True)
    assert texts == ("old", "new", "new")
    assert done.stderr.count(os.strerror(errno.EROFS)) == 1
    assert [Path(folder).exists() for folder in folders] == [True, False, False]
