import re
import shutil

from support.tools import ROOT, run


def test_the_example_runs_as_its_readme_says(tmp_path):
    folder = tmp_path / "custom op"
    shutil.copytree(ROOT / "examples/custom_op", folder, ignore=shutil.ignore_patterns("build"))
    readme = (folder / "README.md").read_text()
    commands, outputs = (
        re.findall(f"```{kind}\n(.*?)```", readme, re.S) for kind in ("sh", "text")
    )

    stdout = run("sh", "-ec", "".join(commands), cwd=folder).stdout

    assert len(outputs) == 2
    assert all(output in stdout for output in outputs), stdout
    assert any("rms_norm_out" in stub.read_text() for stub in folder.glob("build/stubs/**/*.cpp"))
