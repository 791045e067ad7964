import itertools
import json

import pytest
import yaml

from support.programs import CHANNELS_LAST, call, executorch_dir, tensor, write_program
from support.tools import edgekern, write

FALLBACK = """
- op: relu.out
  type_alias: {T0: [Float, Half, Int]}
  dim_order_alias: {D0: [[0, 1, 2, 3], [0, 2, 3, 1]]}
  kernels:
    - {arg_meta: {self: [T0, D0], out: [T0, D0]}, kernel_name: general::several}
    - arg_meta: {self: [Float, [0, 2, 3, 1]], out: [Float, [0, 2, 3, 1]]}
      kernel_name: general::one
  dispatch: {CPU: general::any}
"""


@pytest.fixture
def merge(tool, tmp_path):
    def run(primary, fallback, status=0):
        return tool(
            "merge_yaml",
            *("--functions_yaml_path", write(tmp_path / "primary.yaml", primary)),
            *("--fallback_yaml_path", write(tmp_path / "fallback.yaml", fallback)),
            *("--output_dir", tmp_path),
            status=status,
        )

    return run


def test_real_libraries_merge_as_in_executorch(tool, reference, tmp_path):
    flags = (
        f"--functions-yaml-path={executorch_dir() / 'backends/cadence/aot/functions_hifi.yaml'}",
        f"--fallback-yaml-path={executorch_dir() / 'kernels/portable/functions.yaml'}",
    )
    tool("merge_yaml", *flags, "--output_dir", tmp_path / "ours")
    reference("merge_yaml", *flags, "--output_dir", tmp_path)
    ours, theirs = ((tmp_path / f"{side}/merged.yaml").read_text() for side in ("ours", "."))
    assert yaml.safe_load(ours) == yaml.safe_load(theirs)


@pytest.mark.parametrize(
    "arg_meta",
    [
        "null",
        "{self: [T0, [0, 1, 2, 3]], out: [T0, [0, 1, 2, 3]]}",
        "{self: [T0, any], out: [T0, any]}",
        "{self: [[Float, Long], channels_last]}",
    ],
)
def test_the_merged_file_picks_what_the_two_libraries_would(merge, tmp_path, arg_meta):
    entry = "- op: aten::relu.out\n  type_alias: {T0: [Float]}\n  kernels:\n"
    merge(f"{entry}    - {{arg_meta: {arg_meta}, kernel_name: fast::relu}}", FALLBACK)
    layouts = itertools.product(("Float", "Half", "Int", "Long"), ((0, 1, 2, 3), CHANNELS_LAST))
    tensors = [tensor(dtype, (2, 3, 4, 5), order) for dtype, order in layouts]
    calls = [call("aten::relu.out", *pair) for pair in itertools.product(tensors, repeat=2)]
    model = write_program(tmp_path / "model.pte", calls)

    def picked(*names):
        explained = edgekern("explain", model, *(tmp_path / name for name in names), "--json")
        return [found["kernel"] for found in json.loads(explained.stdout)]

    assert picked("merged.yaml") == picked("primary.yaml", "fallback.yaml")
    assert "fast::native::relu" in picked("merged.yaml")


def test_an_overlap_that_one_file_cannot_settle_is_an_error(merge):
    entry = "- op: relu.out\n  kernels: [{{arg_meta: {{self: {}}}, kernel_name: {}}}]"
    done = merge(entry.format("[Float, any]", "a"), entry.format("[any, contiguous]", "b"), 1)
    assert "one file cannot say that the first wins" in done.stderr


def test_schemas_must_agree_where_kernels_are_joined(merge):
    primary = """
- func: relu.out(Tensor self, int extra, *, Tensor(a!) out) -> Tensor(a!)
  kernels: [{arg_meta: {self: [Float, any]}, kernel_name: a}]
"""
    assert "has another schema" in merge(primary, FALLBACK, 1).stderr


def test_an_empty_primary_leaves_the_fallback(merge, tmp_path):
    merge("# Nothing yet.\n", FALLBACK)
    assert yaml.safe_load((tmp_path / "merged.yaml").read_text()) == yaml.safe_load(FALLBACK)


def test_a_repeated_operator_is_an_error(merge, tmp_path):
    assert "declared twice" in merge("- op: abs.out\n- op: abs.out\n", FALLBACK, 1).stderr
    assert not (tmp_path / "merged.yaml").exists()


def test_a_missing_fallback_is_an_error_but_none_is_not(tool, tmp_path):
    flags = (
        "--functions-yaml-path",
        write(tmp_path / "a.yaml", FALLBACK),
        "--output_dir",
        tmp_path,
    )
    done = tool("merge_yaml", *flags, "--fallback-yaml-path=absent.yaml", status=1)
    assert "absent.yaml: error: cannot read the file" in done.stderr
    tool("merge_yaml", *flags, "--fallback_yaml_path=")


def test_a_cuda_default_does_not_hide_the_fallback(merge, tmp_path):
    primary = "- op: relu.out\n  device: CUDA\n  kernels: [{kernel_name: my::gpu}]\n"
    merged = merge(primary, "- op: relu.out\n  dispatch: {CPU: general::any, CUDA: general::gpu}\n")
    assert "general::native::gpu is left out" in merged.stderr
    (listed,) = json.loads(edgekern("list", tmp_path / "merged.yaml", "--json").stdout)
    assert [(kernel["name"], kernel.get("device")) for kernel in listed["kernels"]] == [
        ("general::native::any", None),
        ("my::native::gpu", "CUDA"),
    ]
