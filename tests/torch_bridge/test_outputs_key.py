"""`edgekern check` finds the faults of `outputs`, with no torch."""

import sys

import pytest

from support.tools import edgekern, run, write

ENTRY = """\
- func: my::f.out(Tensor input, Tensor[] xs, int groups, *, Tensor(a!) out) -> Tensor(a!)
  outputs:
    {}
"""


# The `^` marks where the error must point.
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("^otu: input", "did you mean 'out'?"),
        ("^shape: input.shape", "under an output's name"),
        ("out: ^inptu", "did you mean 'input'?"),
        ("out: ^out", "no input"),
        ("out: ^xs", "did you mean 'xs[0]'?"),
        ("out: ^input.shape", "under the key 'shape'"),
        ("out: ^[1, 2]", "must be a mapping"),
        ("out: {^shap: [1]}", "did you mean 'shape'?"),
        ("out: {shape: ^input}", "did you mean 'input.shape'?"),
        ("out: {shape: input.^shap}", "did you mean 'shape'?"),
        ("out: {shape: [1, 2 * ^grups]}", "did you mean 'groups'?"),
        ("out: {shape: ^groups / 2}", "divide with //"),
        ("out: {shape: ^input.shape + 1}", "mixes int[] and int"),
        ("out: {shape: '^brodcast(input)'}", "did you mean 'broadcast'?"),
        ("out: {shape: ^max(input)}", "cannot take (Tensor)"),
        ("out: {shape: 1 if ^groups else 2}", "bool is needed"),
        ("out: {shape: 1 + ^* 2}", "cannot parse"),
        ("out: {shape: 1 + ^é}", "cannot hold"),
        ("out: {shape: ^2 ** 99}", "cannot hold this"),
        ("out: {shape: \"^__import__('os')\"}", "unknown function"),
        ("out: {shape: input.^__class__}", "a tensor has no"),
        ("out: {shape: ^" + "-" * 1900 + "1}", "limit of 50 levels"),
        ("out: {shape: ^" + "1+" * 1000 + "1}", "limit of 2,000 characters"),
        ("out: {dtype: ^Flaot}", "did you mean 'Float'?"),
        ("out: {dtype: ^groups}", "must be ScalarType or Tensor"),
        ("out: {dim_order: ^chanels_last}", "did you mean 'channels_last'?"),
        ("out: {dim_order: ^[0, 0]}", "not a permutation"),
    ],
    ids=lambda text: text[:30],
)
def test_faults_are_placed_and_explained(tmp_path, text, words):
    path = write(tmp_path / "ops.yaml", ENTRY.format(text.replace("^", "")))
    stderr = edgekern("check", path, status=1).stderr
    assert f"ops.yaml:3:{text.index('^') + 5}: error" in stderr
    assert words in stderr


def test_a_fault_in_a_folded_expression(tmp_path):
    text = "out:\n      shape: >-\n        [input.size(0),\n         grups]"
    path = write(tmp_path / "ops.yaml", ENTRY.format(text))
    assert "ops.yaml:6:10: error" in edgekern("check", path, status=1).stderr


def test_checking_imports_no_torch():
    script = "import sys, edgekern.cli as c, edgekern.native.registry; c.main(['check', 'builtin'])"
    done = run(sys.executable, "-c", f"{script}; print({{'torch', 'numpy'}} & set(sys.modules))")
    assert done.stdout.endswith("set()\n")
