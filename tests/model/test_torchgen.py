"""torchgen is the authority on schemas, and the other end of our conversions."""

from pathlib import Path

import pytest
import torchgen
from torchgen import model as theirs
from torchgen.gen import parse_native_yaml

from edgekern.declarations.aten import TABLE_PATH, AtenTable
from edgekern.errors import DeclarationError
from edgekern.model import (
    BackendMetadata,
    BaseType,
    ETKernelIndex,
    ETKernelKey,
    NativeFunction,
    OptionalType,
)

NATIVE = Path(torchgen.__file__).parent / "packaged/ATen/native"
DEFAULT = ETKernelKey(default=True)
CPU, CUDA = theirs.DispatchKey.CPU, theirs.DispatchKey.CUDA


@pytest.fixture(scope="module")
def aten():
    return parse_native_yaml(str(NATIVE / "native_functions.yaml"), str(NATIVE / "tags.yaml"))


def type_fields(type_):
    if isinstance(type_, BaseType):
        return type_.name
    if isinstance(type_, theirs.BaseType):
        return type_.name.name
    is_optional = isinstance(type_, OptionalType | theirs.OptionalType)
    return type_fields(type_.elem), "?" if is_optional else type_.size


def fields(item):
    note = item.annotation
    annotation = note and (tuple(note.alias_set), note.is_write, tuple(note.alias_set_after))
    return item.name, type_fields(item.type), annotation, getattr(item, "default", None)


def test_the_shipped_table_is_what_torchgen_parses(aten):
    assert TABLE_PATH.read_text() == AtenTable.from_installed_torch().to_text()
    assert len(AtenTable.shipped().schemas) == len(aten.native_functions) > 3000


def test_every_aten_schema_agrees_field_by_field(aten):
    for function in aten.native_functions:
        expected, text = function.func, str(function.func)
        ours = NativeFunction.parse(text).func
        keyword_only = [*expected.arguments.flat_kwarg_only, *expected.arguments.out]
        assert str(ours) == text
        assert (ours.name.name, ours.name.overload) == (
            str(expected.name.name),
            expected.name.overload_name,
        )
        assert [*map(fields, ours.arguments)] == [*map(fields, expected.schema_order_arguments())]
        assert [*map(fields, ours.returns)] == [*map(fields, expected.returns)]
        assert [a.name for a in ours.arguments if a.keyword_only] == [a.name for a in keyword_only]
        assert [a.name for a in ours.out_arguments] == [a.name for a in expected.arguments.out]
        assert ours.kind().name == expected.kind().name, text


def test_functions_convert_both_ways(aten):
    for function in aten.native_functions:
        back = NativeFunction.from_torchgen(function).to_torchgen()
        assert (back.func, back.variants, back.tags) == (
            function.func,
            function.variants,
            function.tags,
        )


def test_real_backend_indices_convert_both_ways(aten):
    cpu = aten.backend_indices[CPU]
    index = ETKernelIndex.from_backend_indices({CPU: cpu})
    for function in aten.native_functions:
        kernel = cpu.get_kernel(function)
        assert index.get_kernels(function) == ({DEFAULT: kernel} if kernel else {})
    assert index.to_backend_index().index == cpu.index


def backend(kernel):
    return {theirs.OperatorName.parse("f.out"): theirs.BackendMetadata(kernel, False, "my::native")}


def test_the_cpu_kernel_wins_in_either_order():
    indices = {CPU: backend("on_cpu"), CUDA: backend("on_gpu")}
    for ordered in (indices, dict(reversed(indices.items()))):
        index = ETKernelIndex.from_backend_indices(ordered, namespace="my")
        assert index.get_kernels("my::f.out")[DEFAULT].kernel == "on_cpu"
        assert not index.has_kernels("aten::f.out")


def test_growing_keeps_specialised_kernels():
    (key,) = ETKernelKey.gen_from_yaml({"x": ["Float", "any"]}, {}, {})
    special = BackendMetadata("special", False, "my::native")
    index = ETKernelIndex({"f.out": {key: special}})
    grown = index.grow({CPU: backend("general")})
    assert [k.kernel for k in grown.get_kernels("f.out").values()] == ["special", "general"]
    assert index.get_kernels("f.out") == {key: special}
    with pytest.raises(DeclarationError, match="several kernels"):
        grown.to_backend_index()

    plain = {}
    ETKernelIndex.grow_from_backend_indices(plain, {CPU: backend("general")})
    assert [str(name) for name in plain] == ["aten::f.out"]


def test_a_backend_index_cannot_hold_one_name_twice():
    index = ETKernelIndex.from_backend_indices({CPU: backend("a")}, "a").grow(
        {CPU: backend("b")}, "b"
    )
    assert index.to_backend_index("b").index == backend("b")
    with pytest.raises(DeclarationError, match="two namespaces"):
        index.to_backend_index()
