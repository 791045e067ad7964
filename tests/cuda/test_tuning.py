"""`edgekern tune --target cuda`."""

import json

import pytest

from edgekern.deploy.guidance import Guidance
from edgekern.graph.choices import Choices
from support.compiled import compiled
from support.tools import edgekern, write
from support.tuning import KERNEL, OPS, models_in, write_product, write_twice


@pytest.mark.long
def test_it_tries_a_product_on_the_device_and_builds_take_the_profile(gpu, tmp_path):
    model = write_product(tmp_path / "m.pte"), "--target=cuda"
    profile = "--set=job_id=gpu", f"--set=profile_dir={tmp_path}"
    tuned = edgekern("tune", *model, *profile, "--set=tuning_trials=1", "--json")
    assert "warning" not in tuned.stderr
    assert json.loads(tuned.stdout)["tried"] == 1
    (record,) = models_in(tmp_path / "gpu.json")
    assert record["target"].startswith(f"cuda (sm_{gpu.arch} with ")
    assert record["choices"] == json.loads(tuned.stdout)["choices"]

    used = edgekern("run", *model, *profile, "--json")
    figures = json.loads(used.stdout)
    assert (figures["profile"], figures["cache_hit"]) == (str(tmp_path / "gpu.json"), True)
    foreign = edgekern("compile", *model, *profile, "-o", tmp_path, "--cuda-arch=80,90")
    assert f"foreign: it is for {record['target']}, and not" in foreign.stderr


def test_a_configurations_warps_are_an_alternative(tmp_path):
    model, _ = write_twice(tmp_path, 4096)
    write(
        tmp_path / "twice.py", KERNEL.replace('128, "FACTOR": 2}', '128, "FACTOR": 2}, num_warps=2')
    )
    library = write(
        tmp_path / "ops.yaml", OPS.replace("  python:", "  device: CUDA\n      python:")
    )

    def programs(choices):
        files = compiled(model, "cuda", libraries=(str(library),), guidance=Guidance(choices)).files
        return files["model/python/cuda_programs.cu"]

    untuned = programs(survey := Choices(is_surveying=True))
    ((key, question),) = survey.questions.items()
    assert question.names[-1] == "BLOCK=128, FACTOR=2, num_warps=2, num_stages=3"
    assert "__launch_bounds__(64" not in untuned
    assert "__launch_bounds__(64" in programs(Choices({key: question.names[-1]}))
