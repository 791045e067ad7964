"""Where options come from, which source wins, and what is said of a wrong one."""

import asyncio
import json
import sys
import threading

import pytest

from edgekern import config
from edgekern._config.options import OPTIONS
from edgekern.errors import ConfigError
from support.tools import ROOT, edgekern, run, write

pytestmark = pytest.mark.usefixtures("project")


def shown(name, *flags):
    entry = json.loads(edgekern("config", "--json", *flags).stdout)[name]
    return entry["value"], entry["source"]


def test_each_source_wins_over_the_one_before(project, monkeypatch):
    assert shown("checked") == (False, "default")
    file = write(project / "edgekern.toml", "[launch]\nchecked = true\n")
    assert shown("checked") == (True, f"{file}:2")
    monkeypatch.setenv("EDGEKERN_CHECKED", "off")
    assert shown("checked") == (False, "EDGEKERN_CHECKED")
    assert shown("checked", "--set", "checked=0", "--set", "launch.checked=1") == (True, "--set")
    monkeypatch.setenv("EDGEKERN_FORCE_CHECKED", "0")
    assert shown("checked", "--set", "checked=1") == (False, "EDGEKERN_FORCE_CHECKED (forced)")
    with config.patch(checked=True):
        assert config.checked is False


def test_disabling_caches_is_forced_by_its_own_variable(monkeypatch):
    monkeypatch.setenv("EDGEKERN_FORCE_DISABLE_CACHES", "1")
    assert shown("force_disable_caches", "--set", "force_disable_caches=0")[0] is True


def test_the_nearest_file_is_read_and_its_paths_are_its_own(project, monkeypatch):
    write(project / "pyproject.toml", '[tool.edgekern]\ncache.dir = "built"\nthreads = 3\n')
    inner = write(project / "a/b/pyproject.toml", "[project]\nname = 'other'\n").parent
    monkeypatch.chdir(inner)
    assert shown("cache_dir")[0] == str(project / "built")
    write(project / "a/edgekern.toml", "version = 1\ncache_key_tag = 'near'\n")
    assert (shown("cache_key_tag")[0], shown("threads")[0]) == ("near", 1)
    assert shown("threads", "--config", project)[0] == 3
    monkeypatch.setenv("EDGEKERN_CONFIG", str(write(project / "ci.toml", "threads = 5")))
    assert shown("threads")[0] == 5


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\nverbos = true", ["edgekern.toml:2:1: error", "did you mean 'verbose'"]),
        ("[launch]\nverbose = true", [":2:1:", "did you mean 'logging.verbose'"]),
        ("[cach]\ndir = 'x'", ["did you mean 'cache.dir'"]),
        ("threads = '4'", ["must be a whole number", "write 4 without quotes"]),
        ("threads = true", ["threads is true"]),
        ("verbose = 1", ["did you mean true"]),
        ("optimize_for = 'sise'", ["did you mean 'size'"]),
        ("job_id = 7", ["put it in quotes"]),
        ("cache_size_limit = '3 apples'", ["256k or 12MiB"]),
        ("transfer_limit = '99999999999g'", ["256k or 12MiB"]),
        ("kernel_scratch_bytes = 9223372036854775807", ["256k or 12MiB"]),
        ("threads = 2\n[launch]\nthreads = 3", [":3:1:", "sets threads again"]),
        ("a = 1\nb = 2", ["'a'", "'b'"]),
        ("version = 2", ["reads version 1"]),
        ("threads = = 2", [":1:11:", "not TOML"]),
    ],
)
def test_a_wrong_file(project, text, said):
    write(project / "edgekern.toml", text)
    error = edgekern("list", "builtin", status=1).stderr
    assert all(part in error for part in said), error


def test_wrong_flags_and_variables(monkeypatch):
    def said(*flags):
        return edgekern("config", *flags, status=1).stderr

    assert "did you mean 'job_id'" in said("--set", "jobid=a")
    assert "write verbose=VALUE" in said("--set", "verbose")
    assert "cannot read the configuration" in said("--config", "missing.toml")
    monkeypatch.setenv("EDGEKERN_ROOT", "/a script's own")
    assert "names no option, and is ignored" in edgekern("config").stderr
    monkeypatch.setenv("EDGEKERN_CACHE_DIRR", "x")
    assert "did you mean EDGEKERN_CACHE_DIR?" in said()


def test_the_table_shows_every_option_with_its_source():
    lines = edgekern("config", "--set", "dynamic_sources=n,m").stdout.splitlines()
    assert {line.split()[0] for line in lines if " = " in line} == set(OPTIONS)
    (line,) = (line for line in lines if line.startswith("dynamic_sources"))
    assert line.split("=", 1)[1].split() == ['["m",', '"n"]', "#", "--set"]


def test_python_sets_and_forgets_for_the_process(monkeypatch):
    monkeypatch.setenv("EDGEKERN_THREADS", "2")
    config.threads = 4
    try:
        assert (config.get("launch.threads"), config.source("threads")) == (4, "edgekern.config")
    finally:
        del config.threads
    assert config.threads == 2
    with pytest.raises(ConfigError, match="did you mean 'threads'"):
        config.thread = 4
    with pytest.raises(ConfigError, match="must be a whole number"):
        config.patch(threads="many")
    assert not hasattr(config, "nothing")


def test_a_patch_nests_and_ends_with_an_exception():
    def fail():
        with config.patch({"cache.key_tag": "inner"}):
            assert (config.threads, config.cache_key_tag) == (2, "inner")
            raise KeyError

    with config.patch(threads=2, cache_key_tag="outer"):
        with pytest.raises(KeyError):
            fail()
        assert config.cache_key_tag == "outer"
    assert (config.threads, config.cache_key_tag) == (1, "")


def test_threads_and_tasks_never_see_each_other_s_patches():
    all_inside, seen = threading.Barrier(4), {}

    def work(count):
        with config.patch(threads=count):
            all_inside.wait()
            seen[count] = config.threads
            all_inside.wait()

    threads = [threading.Thread(target=work, args=(count,)) for count in (2, 3, 4)]
    for thread in threads:
        thread.start()
    all_inside.wait()
    seen[1] = config.threads
    all_inside.wait()
    for thread in threads:
        thread.join()
    assert seen == {count: count for count in (1, 2, 3, 4)}

    async def task(count):
        with config.patch(threads=count):
            await asyncio.sleep(0)
            return config.threads

    async def both():
        return await asyncio.gather(task(5), task(6))

    assert asyncio.run(both()) == [5, 6]


def test_the_reference_page_is_current():
    page = run(sys.executable, ROOT / "tools/config_page.py").stdout
    assert page == (ROOT / "docs/options.md").read_text(), "run `make config-page`"
