import copy
import re

import pytest

from edgekern.errors import DeclarationError
from edgekern.model import (
    BackendMetadata,
    ETKernelIndex,
    ETKernelKey,
    ETKernelKeyOpArgMeta,
    NativeFunction,
    ScalarType,
)
from support.programs import executorch_dir
from support.tools import ROOT


def spelt(args, types=None, orders=None):
    keys = ETKernelKey.gen_from_yaml(args, types or {}, orders or {})
    return [key.to_native_string() for key in keys]


def test_dtypes_have_executorchs_numbers_in_python_and_in_c():
    header = executorch_dir() / "include/executorch/runtime/core/portable_type/scalar_type.h"
    theirs = re.findall(r",\s*\\?\s*(\w+)\)\s*/\* (\d+) \*/", header.read_text())
    assert {name: int(number) for name, number in theirs} == ScalarType.__members__
    c_api = (ROOT / "runtime/include/edgekern/c_api.h").read_text()
    in_c = re.findall(r"X\((\w+), \w+, (\d+), (\d+)\)", c_api)
    assert in_c == [(dtype.name, str(dtype.value), str(dtype.itemsize)) for dtype in ScalarType]


@pytest.mark.parametrize(
    ("dtype", "order", "text"),
    [
        ("Float", (0, 2, 3, 1), "6;0,2,3,1"),
        (ScalarType.Byte, [0], "0;0"),
        ("BFloat16", (), "15;"),
        ("Half", "channels_last", "5;channels_last"),
        (None, "any", "*;*"),
    ],
)
def test_an_argument_is_spelt_as_the_runtime_does(dtype, order, text):
    assert ETKernelKeyOpArgMeta("x", dtype, order).to_native_string() == text


def test_a_key_carries_its_version():
    meta = ETKernelKeyOpArgMeta("x", "Int", [0])
    assert ETKernelKey([meta, meta], version=2).to_native_string() == "v2/3;0|3;0"
    assert ETKernelKey(default=True).to_native_string() == "default"


def test_arguments_that_share_an_alias_share_its_value():
    args = {"a": ["T", "D"], "b": ["U", "D"], "out": ["T", "D"]}
    types = {"T": ["Float", "Double"], "U": "Int", "unused": ["Bool", "Long"]}
    assert spelt(args, types, {"D": [[0, 1], [1, 0]]}) == [
        "v1/6;0,1|3;0,1|6;0,1",
        "v1/6;1,0|3;1,0|6;1,0",
        "v1/7;0,1|3;0,1|7;0,1",
        "v1/7;1,0|3;1,0|7;1,0",
    ]


def test_inline_values_are_independent():
    both = [["Float", "Half"], "any"]
    assert spelt({"a": both, "b": both}) == ["v1/6;*|6;*", "v1/6;*|5;*", "v1/5;*|6;*", "v1/5;*|5;*"]


@pytest.mark.parametrize(
    ("pair", "words"),
    [(["T9", []], "T9"), (["Float", [1, 1]], "permutation"), ([[], []], "empty"), ("T", "pair")],
)
def test_bad_values_are_refused(pair, words):
    with pytest.raises(DeclarationError, match=words):
        spelt({"x": pair})


def test_merging_goes_key_by_key_and_changes_neither_input():
    half, single = ETKernelKey.gen_from_yaml({"x": [["Half", "Float"], []]}, {}, {})
    old, new = (BackendMetadata(name, False, "my::native") for name in ("old", "new"))
    mine, other = (NativeFunction.parse(f"{ns}::f(Tensor x) -> ()") for ns in ("my", "other"))
    first = ETKernelIndex({mine.name: {half: old, single: old}})
    second = ETKernelIndex({mine.name: {single: new}, other.name: {half: new}})
    before = copy.deepcopy((first, second))

    merged = ETKernelIndex.merge_indices(first, second)

    assert merged.get_kernels(mine) == {half: old, single: new}
    assert merged.get_kernels(other) == {half: new}
    assert (first, second) == before
    assert not first.has_kernels(other)
