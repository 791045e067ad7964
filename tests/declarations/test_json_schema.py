"""yaml/operators.schema.json keeps in step with the reader."""

import csv
import json

import pytest
import yaml
from jsonschema import Draft7Validator

from edgekern.declarations.kernels import _DISPATCH_KEYS, ITEM_KEYS, MAX_KERNELS
from edgekern.declarations.library import ENTRY_KEYS, FORMAT_KEY, FORMAT_VERSION
from edgekern.declarations.outputs import OUTPUT_KEYS
from edgekern.model._device import Device
from edgekern.model._dim_order import ORDER_NAMES
from edgekern.model._library import Runtime
from edgekern.model._scalar_type import _TORCH_NAMES, ScalarType
from support.programs import executorch_dir
from support.tools import ROOT, edgekern, write

SCHEMA = json.loads((ROOT / "yaml/operators.schema.json").read_text())
DEFINITIONS = SCHEMA["definitions"]
VALIDATOR = Draft7Validator(SCHEMA)
CASES = ROOT / "tests/declarations/cases"
DTYPE_NAMES = [*ScalarType.__members__, *_TORCH_NAMES]


def faults(text):
    document = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return [error.message for error in VALIDATOR.iter_errors(document)]


def valid_files():
    with (CASES / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    yield from (CASES / row["file"] for row in rows if row["result"] != "error")
    for folder in ("yaml/builtin", "examples", "codegen/edgekern/starter", "tests/torch_bridge"):
        yield from sorted((ROOT / folder).glob("*/ops.yaml" if folder == "examples" else "*.yaml"))
    for pattern in (
        "kernels/*/*.yaml",
        "backends/cortex_m/ops/*.yaml",
        "backends/*/aot/func*.yaml",
    ):
        yield from sorted(executorch_dir().glob(pattern))


def test_it_is_a_json_schema():
    Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize(
    ("definition", "keys"),
    [
        ("format", [FORMAT_KEY]),
        ("entry", ENTRY_KEYS),
        ("kernel", [*ITEM_KEYS, "source"]),
        ("output", OUTPUT_KEYS),
    ],
)
def test_it_describes_the_readers_keys(definition, keys):
    properties = DEFINITIONS[definition]["properties"]
    assert set(properties) == set(keys)
    assert all(schema["description"] for schema in properties.values())


def test_it_offers_the_readers_values():
    def offered(definition):
        return set(DEFINITIONS[definition]["anyOf"][0]["enum"])

    assert offered("dtype") == {*DTYPE_NAMES, "any", "*"}
    assert offered("dim_order") == {*ORDER_NAMES, "*"}
    assert offered("device") == set(Device.__members__)
    assert offered("signature") == {runtime.value for runtime in Runtime}
    assert DEFINITIONS["entry"]["properties"]["kernels"]["anyOf"][0]["maxItems"] == MAX_KERNELS
    assert not faults(f"- {FORMAT_KEY}: {FORMAT_VERSION}")


@pytest.mark.parametrize("path", valid_files(), ids=lambda path: "/".join(path.parts[-2:]))
def test_it_accepts_valid_files(path):
    assert not faults(path.read_bytes())


def entry(text):
    return f"- op: add.out\n  {text}\n"


def kernel(arg_meta):
    return entry(f"kernels: [{{kernel_name: my::f, arg_meta: {arg_meta}}}]")


@pytest.mark.parametrize(
    "text",
    [
        entry(f"type_alias: {{T: [{', '.join(f'torch.{n.upper()}' for n in DTYPE_NAMES)}]}}"),
        entry(f"dispatch:\n    ? {', '.join(dict.fromkeys(_DISPATCH_KEYS))}\n    : my::f"),
        entry("dim_order_alias: {D: [[0, 1], Channels_Last], E: []}"),
        entry("variants: function, method\n  tags: [core]\n  provided_by: the host"),
        entry("outputs: {out: {shape: [2, self.shape], dtype: other, dim_order: contiguous}}"),
        entry("device: [CPU, cuda]\n  kernels: [{kernel_name: my::f, device: CUDA}]"),
        kernel("None"),
        kernel("{self: Float, other: [[Float, Half], [0, 1]], out: [any, '*']}"),
    ],
    ids=range(8),
)
def test_both_accept(text, tmp_path):
    edgekern("check", write(tmp_path / "ops.yaml", text))
    assert not faults(text)


@pytest.mark.parametrize(
    "text",
    [
        "op: add.out",
        "- edgekern_format: 2",
        "- kernels: []",
        "- func: my::f",
        "- op: f(Tensor x) -> Tensor",
        entry("func: my::f() -> ()"),
        entry("kernel: []"),
        entry("kernels: [{kernel_name: my::f, args_meta: null}]"),
        entry("kernels: [{arg_meta: null}]"),
        entry("kernels: [{kernel_name: my f}]"),
        entry("signature: edgekren"),
        entry("variants: functoin"),
        entry("dispatch: {CUP: my::f}"),
        entry("device: GPU"),
        entry("kernels: [{kernel_name: my::f, device: []}]"),
        entry("type_alias: {T: [Flaot]}"),
        entry("type_alias: {T: []}"),
        entry("dim_order_alias: {D: [0, 0]}"),
        entry("dim_order_alias: {D: chanels_last}"),
        entry("outputs: {out: {shap: [1]}}"),
        entry("outputs: [self]"),
        kernel("{self: [[Float, Hlaf], any]}"),
        kernel("{self: [Float, any, any]}"),
    ],
)
def test_both_reject(text, tmp_path):
    edgekern("check", write(tmp_path / "ops.yaml", text), status=1)
    assert faults(text)
