"""Installed outside the checkout and without torch, `edgekern init` gives a working project."""

import shutil
import sys

import pytest

from support.tools import ROOT, run


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the files that the checkout has now, committed or not."""
    copy = tmp_path_factory.mktemp("source") / "edgekern"
    ignored = shutil.ignore_patterns(".git", ".venv*", "build", "__pycache__", ".*_cache")
    shutil.copytree(ROOT, copy, ignore=ignored)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run("git", *command, cwd=copy)
    return copy


def wheel(repository, folder):
    run(sys.executable, "-m", "build", "--outdir", folder, repository)  # By way of the sdist.
    return next(folder.glob("*.whl"))


def git_url(repository, _folder):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_init_builds_and_passes_its_test(repository, source, tmp_path):
    tools = tmp_path / "an environment/bin"
    run(sys.executable, "-m", "venv", "--without-pip", tools.parent)
    pip = (sys.executable, "-m", "pip", "--python", tools / "python")
    run(*pip, "install", "--no-compile", source(repository, tmp_path))
    assert "torch" not in run(*pip, "list").stdout

    # The environment is not on PATH, and the checkout's is not either.
    bare = {"env": {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path / "home")}, "cwd": tmp_path}
    run(tools / "edgekern", "init", "project", **bare)
    package = run(tools / "edgekern", "cmake-dir", **bare).stdout.strip()
    assert package.startswith(str(tools.parent))
    assert "aten::convolution.out" in run(tools / "edgekern", "list", "builtin", **bare).stdout
    run(tools / "cmake", "-S", "project", "-B", "build", f"-Dedgekern_DIR={package}", **bare)
    run(tools / "cmake", "--build", "build", **bare)
    assert "100% tests passed" in run(tools / "ctest", "--test-dir", "build", **bare).stdout
