"""The parts of the format that today's exporter does not write, and the synthetic writer itself."""

import math
import re
import struct
import subprocess
import sys

import pytest

from edgekern import program as ours
from edgekern.model import ScalarType
from edgekern.program import PRIM_OPS, read_bytes, read_program, tensor_bytes
from support.programs import (
    CHANNELS_LAST,
    call,
    delegate_call,
    encode_program,
    executorch_dir,
    program_tables,
    tensor,
    write_program,
)

# What ExecuTorch 1.6 appends to the schema, and a field that no version has yet.
LATER_FIELDS = "args: [int]; scratch: [DelegateScratch]; unheard_of: [double];"
SCRATCH_TABLE = "table DelegateScratch { allocation: AllocationDetails; size: uint64; }\n"


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "m.pte").write_bytes(data)
        return read_program(tmp_path / "m.pte")

    return read


def one_tensor(**fields):
    """The tables of a program whose value 0 is a tensor of four bytes, and its method."""
    tables = program_tables([("my::op", [tensor("Byte", (4,))])])
    (plan,) = tables["execution_plan"]
    plan["values"][0]["val"].update(fields)
    return tables, plan


def test_every_kind_of_argument_comes_back(tmp_path):
    plain = (None, True, -(2**63), -math.inf, 0.1, "é\0", (), (1, 2), (0.5,), (False, True))
    image = tensor("Half", (1, 2, 3, 4), CHANNELS_LAST, dynamic=True)
    calls = [delegate_call("Npu", image), ("my::op", [*plain, image, [image], [None, image]])]

    (method,) = read_program(write_program(tmp_path / "m.pte", calls)).methods

    (found,) = method.kernel_calls()
    *scalars, x, tensors, optionals = found.arguments
    assert (found.operator, found.chain, found.index) == ("my::op", 0, 1)
    assert repr(tuple(scalars)) == repr(plain)
    assert (x.dtype, x.sizes, x.dim_order) == (ScalarType.Half, (1, 2, 3, 4), CHANNELS_LAST)
    assert x.is_dynamic
    assert (tensors, optionals) == ((x,), (None, x))
    assert [delegate.backend for delegate in method.delegates] == ["Npu"]


def test_every_dtype_of_the_runtime_is_read(tmp_path):
    path = write_program(tmp_path / "m.pte", [("my::op", [tensor(t) for t in ScalarType])])

    assert [value.dtype for value in read_program(path).methods[0].values] == list(ScalarType)


def test_the_real_runtime_runs_a_synthetic_program(tmp_path):
    import torch
    from executorch.runtime import Runtime

    x, total, joined = tensor(sizes=(1, 2)), tensor(sizes=(1, 2)), tensor(sizes=(2, 2))
    top, where = tensor(sizes=(2,)), tensor("Long", (2,))
    calls = [
        call("aten::add.out", x, x, 2, total),
        call("aten::cat.out", [x, total], 0, joined),
        call("aten::max.dim_max", joined, 0, False, top, where, outs=2),
    ]
    path = write_program(tmp_path / "m.pte", calls, inputs=[x], outputs=[top, where])

    method = Runtime.get().load_program(path).load_method("forward")
    outputs = method.execute([torch.tensor([[1.0, -1.0]])])

    assert [output.tolist() for output in outputs] == [[3, -1], [1, 0]]


def test_constants_and_delegate_data_inside_the_tables(read):
    tables, plan = one_tensor(allocation_info=None, data_buffer_idx=1)
    tables["constant_segment"] = None
    tables["constant_buffer"] = [{"storage": []}, {"storage": list(b"abcd and padding")}]
    tables["backend_delegate_data"] = [{"data": list(b"blob")}]
    specs = [{"key": "level", "value": [3]}]
    plan["delegates"] = [{"id": "Npu", "processed": {}, "compile_specs": specs}]

    program = read(encode_program(tables))

    (delegate,) = program.methods[0].delegates
    assert tensor_bytes(program, program.methods[0].values[0]) == b"abcd"
    assert read_bytes(program, delegate.data) == b"blob"
    assert [(k, read_bytes(program, v)) for k, v in delegate.compile_specs] == [("level", b"\3")]


@pytest.mark.parametrize("header_length", [24, 32])
def test_an_initial_value_in_a_second_mutable_segment(read, header_length):
    tables, _ = one_tensor(data_buffer_idx=1, extra_tensor_info={"mutable_data_segments_idx": 1})
    tables["segments"] = [{"offset": 0, "size": 4}, {"offset": 4, "size": 6}]
    tables["mutable_data_segments"] = [
        {"segment_index": 0, "offsets": [0, 0]},
        {"segment_index": 1, "offsets": [0, 2]},
    ]
    data = bytearray(encode_program(tables, b"0123456789"))
    struct.pack_into("<I", data, 12, header_length)

    program = read(data)

    assert tensor_bytes(program, program.methods[0].values[0]) == b"6789"


def test_devices_and_offsets_above_four_gigabytes(read):
    cuda = {"device_type": "CUDA", "device_index": 1}
    place = {"memory_id": 2, "memory_offset_low": 16, "memory_offset_high": 1}
    tables, plan = one_tensor(allocation_info=place, extra_tensor_info=cuda)
    plan["non_const_buffer_sizes"] = [0, 16, 2**33]
    plan["non_const_buffer_device"] = [{"buffer_idx": 2, **cuda}]

    (method,) = read(encode_program(tables)).methods

    device = ours.Device(ours.DeviceType.CUDA, 1)
    assert method.values[0].device == device
    assert method.values[0].allocation == ours.Allocation(1, 2**32 + 16)
    assert [buffer.device for buffer in method.planned_buffers] == [ours.Device(), device]


def test_an_unbounded_tensor_is_freed_in_a_second_chain(read):
    tables, plan = one_tensor(allocation_info=None, shape_dynamism="DYNAMIC_UNBOUND", sizes=[-1])
    plan["chains"].append({"instructions": [{"instr_args_type": "FreeCall", "instr_args": {}}]})

    (method,) = read(encode_program(tables)).methods

    assert method.values[0].dynamism is ours.Dynamism.UNBOUNDED
    assert method.chains[1].instructions == (ours.Free(chain=1, index=0, tensor=0),)


def test_delegate_scratch_is_read_and_unknown_fields_are_skipped(read):
    schema = (executorch_dir() / "schema/program.fbs").read_text()
    table = f"{SCRATCH_TABLE}table DelegateCall {{ delegate_index: int; {LATER_FIELDS} }}"
    schema = re.sub(r"table DelegateScratch \{.*?\}", "", schema, flags=re.DOTALL)
    schema = re.sub(r"table DelegateCall \{.*?\}", table, schema, flags=re.DOTALL)
    tables = program_tables([delegate_call("Npu", tensor())])
    fields = tables["execution_plan"][0]["chains"][0]["instructions"][0]["instr_args"]
    fields["scratch"] = [{"allocation": {"memory_id": 1, "memory_offset_low": 16}, "size": 8}]
    fields["unheard_of"] = [1.5]

    (step,) = read(encode_program(tables, schema=schema)).methods[0].instructions()

    assert step.scratch == (ours.Scratch(ours.Allocation(0, 16), 8),)


def test_prim_ops_are_the_operators_in_the_bare_runtime():
    library = (executorch_dir() / "lib/libexecutorch.so").read_bytes()

    names = re.findall(rb"(?:aten|executorch_prim)::[\w.]+(?=\0)", library)

    assert {name.decode() for name in names} == PRIM_OPS


def test_reading_imports_nothing_heavy(tmp_path):
    path = write_program(tmp_path / "m.pte", [call("aten::relu.out", tensor(), tensor())])
    script = (
        "import sys, edgekern.program as p; p.read_program(sys.argv[1]);"
        "print(sorted({'torch', 'numpy', 'flatbuffers', 'executorch', 'yaml'} & set(sys.modules)))"
    )

    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "[]\n"
