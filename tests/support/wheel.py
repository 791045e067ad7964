"""The checkout as users get it: a git repository, and a wheel. Each is made once in a run."""

import fcntl
import shutil
import sys

from support.tools import ROOT, run


def repository(shared_folder):
    """The files that the checkout has now, committed or not."""

    def make(folder):
        ignored = shutil.ignore_patterns(".git", ".venv*", "build", "__pycache__", ".*_cache")
        shutil.copytree(ROOT, folder, ignore=ignored)
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
            run("git", *command, cwd=folder)

    return _once(shared_folder / "repository", make)


def wheel(shared_folder):
    def make(folder):  # By way of the sdist.
        run(sys.executable, "-m", "build", "--outdir", folder, repository(shared_folder))

    return next(_once(shared_folder / "wheel", make).glob("*.whl"))


def new_environment(folder):
    """Makes an empty virtual environment, and returns the words that run pip on it."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    return sys.executable, "-m", "pip", "--python", folder / "bin/python"


def _once(folder, make):
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.with_suffix(".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            folder.with_suffix(".done").touch()
    return folder
