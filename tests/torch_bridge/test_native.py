"""The ctypes binding agrees with the C header, and loads what is on disk now."""

import ctypes

import pytest

from edgekern.errors import KernelError
from edgekern.model import NativeFunction
from edgekern.native import c_api
from edgekern.native.registry import LoadedRegistry
from support.native import compile_cpp
from support.tools import edgekern, write

STRUCTS = ("Tensor", "List", "Value", "Resources", "Status", "Registry", "Operator")


def test_the_binding_matches_the_header(tmp_path):
    facts = {f"EDGEKERN_TAG_{tag.name}": tag.value for tag in c_api.Tag}
    facts |= {f"EDGEKERN_{n}": getattr(c_api, n) for n in ("ABI_VERSION", "OK", "INVALID_ARGUMENT")}
    for name in STRUCTS:
        struct, c_name = getattr(c_api, name), f"edgekern_{name.lower()}"
        facts[f"sizeof({c_name})"] = ctypes.sizeof(struct)
        for field, _ in struct._fields_:
            facts[f"offsetof({c_name}, {field})"] = getattr(struct, field).offset
            facts[f"sizeof({c_name}::{field})"] = getattr(struct, field).size
    lines = (f"static_assert({expression} == {value});\n" for expression, value in facts.items())
    source = write(tmp_path / "facts.cpp", "#include <edgekern/c_api.h>\n" + "".join(lines))
    compile_cpp("-fsyntax-only", source)


def test_a_rebuilt_library_is_loaded_anew(built_kernels, tmp_path):
    schema = "my::version() -> int"
    edgekern("gen", write(tmp_path / "ops.yaml", f"- func: {schema}"), "-o", tmp_path, "--name=v")
    for version in (1, 2):
        kernel = f"int64_t version(edgekern::KernelContext&) {{ return {version}; }}"
        source = f'#include "v/registry.cpp"\nnamespace at::native {{ {kernel} }}'
        # The runtime comes from the library that is built already.
        arguments = (write(tmp_path / "k.cpp", source), built_kernels)
        compile_cpp("-shared", "-fPIC", "-o", tmp_path / "libv.so", *arguments)
        registry = LoadedRegistry(tmp_path / "libv.so")
        assert registry.call(NativeFunction.parse(schema).func, []) == version


def test_libraries_that_cannot_serve(built_kernels, tmp_path):
    for path in (tmp_path / "libmissing.so", write(tmp_path / "libtext.so", "text")):
        with pytest.raises(KernelError, match=r"\.so: error: cannot load the kernels"):
            LoadedRegistry(path)
    with pytest.raises(KernelError, match="no registry 'theirs'"):
        LoadedRegistry(built_kernels, "theirs")
