"""Each thing that can be wrong with a file gets a message with its cause and its place."""

import io
import os
import re
import struct
import zipfile

import pytest

from edgekern.errors import Location, ProgramError
from edgekern.program import read_data, read_program
from support.programs import (
    call,
    delegate_call,
    encode_data,
    encode_program,
    program_tables,
    tensor,
    write_program,
)

PLAN = "execution_plan/0"
TENSOR = f"{PLAN}/values/0/val"
STEP = f"{PLAN}/chains/0/instructions/0"


def refusal(path, read=read_program):
    with pytest.raises(ProgramError) as caught:
        read(path)
    (diagnostic,) = caught.value.diagnostics
    assert diagnostic.location == Location(str(path))
    return diagnostic.message


@pytest.fixture
def refusal_of(tmp_path):
    def refusal_of(data, read=read_program):
        (tmp_path / "file").write_bytes(data)
        return refusal(tmp_path / "file", read)

    return refusal_of


def sound_tables():
    """Values: 0 a tensor of 24 bytes, 1 an int, 2 an IntList, 3 a TensorList, 4 a string."""
    x = tensor("Float", (2, 3))
    tables = program_tables([call("my::op.out", x, [1], [x], "text", x), delegate_call("Npu", x)])
    tables["segments"] = [{"offset": 0, "size": 32}]
    tables["constant_segment"]["offsets"] = [0, 16]
    return tables


def step(kind, **fields):
    return {STEP: {"instr_args_type": kind, "instr_args": fields}}


def constant(index):
    return {f"{TENSOR}/allocation_info": None, f"{TENSOR}/data_buffer_idx": index}


# Changes to `sound_tables`, and part of the message that they must cause.
FAULTS = [
    ({"version": 1}, "schema version 1 is newer than 0"),
    ({"execution_plan": []}, "the program has no method"),
    ({"segments/0/size": 33}, "segment 0: 33 bytes at offset 0 do not fit in the file's segment"),
    ({"segments/0/offset": 2**64 - 1}, "segment 0: 32 bytes at offset 18446744073709551615"),
    ({"constant_segment/segment_index": 1}, "constant segment: there is no segment 1"),
    ({"constant_segment/offsets": [0, 33]}, "at offset 33 do not fit in its segment"),
    ({"constant_buffer": [{}, {}]}, "both inline and in a segment"),
    ({"named_data": [{"key": "k", "segment_index": 1}]}, "named data 0: there is no segment 1"),
    ({"named_data": [{"key": "k"}, {"key": "k"}]}, "the key 'k' appears twice"),
    ({f"{PLAN}/name": None}, "method 0: the ExecutionPlan table has no name"),
    ({f"{PLAN}/chains": []}, "method 'forward': there is no chain"),
    ({f"{PLAN}/inputs": [5]}, "inputs and outputs: there is no value 5: the count is 5"),
    ({f"{PLAN}/outputs": [-1]}, "inputs and outputs: there is no value -1"),
    ({f"{PLAN}/chains/0/inputs": [5]}, "chain 0, inputs and outputs: there is no value 5"),
    ({f"{PLAN}/operators/0/name": "my::op\0x"}, "operator 0: the name 'my::op\0x' contains a NUL"),
    ({f"{PLAN}/non_const_buffer_sizes": [0, -1]}, "memory id 1 has the size -1"),
    ({f"{PLAN}/non_const_buffer_device": [{"buffer_idx": 2}]}, "there is no memory id 2"),
    ({f"{PLAN}/delegates/0/processed": None}, "delegate 0: the BackendDelegate table has no"),
    ({f"{PLAN}/delegates/0/processed/index": 1}, "there is no inline delegate data 1"),
    ({f"{PLAN}/delegates/0/processed": {"location": 1, "index": 1}}, "there is no segment 1"),
    ({f"{PLAN}/delegates/0/processed/location": 2}, "unknown location 2"),
    ({f"{PLAN}/values/1": {}}, "value 1: unknown kind of value, tag 0"),
    ({f"{PLAN}/values/2/val/items": [2]}, "this IntList cannot hold value 2 (IntList)"),
    ({f"{PLAN}/values/2/val/items": [2**40]}, "value 2: there is no value 1099511627776"),
    ({f"{PLAN}/values/3/val/items": [1]}, "this TensorList cannot hold value 1 (Int)"),
    ({f"{PLAN}/values/3/val/items": [-1]}, "value 3: there is no value -1"),
    ({f"{PLAN}/values/4/val": {}}, "the String table has no string_val"),
    ({f"{TENSOR}/scalar_type": 30}, "method 'forward', value 0: unknown scalar_type 30"),
    ({f"{TENSOR}/shape_dynamism": 3}, "unknown shape_dynamism 3"),
    ({f"{TENSOR}/sizes": None}, "the Tensor table has no sizes"),
    ({f"{TENSOR}/sizes": [-2, -3]}, "the sizes [-2, -3] include a negative one"),
    ({f"{TENSOR}/sizes": [1] * 17}, "rank 17 is over the limit of 16"),
    ({f"{TENSOR}/sizes": [3, 3]}, "36 bytes at offset 0 do not fit in its planned buffer"),
    ({f"{TENSOR}/dim_order": [0]}, "the rank is 2, but the dim order has length 1"),
    ({f"{TENSOR}/dim_order": [1, 1]}, "the dim order [1, 1] is not a permutation"),
    ({f"{TENSOR}/storage_offset": 1}, "the storage offset is 1"),
    ({f"{TENSOR}/allocation_info/memory_id": 0}, "there is no memory id 0"),
    ({f"{TENSOR}/allocation_info/memory_id": 2}, "there is no memory id 2"),
    ({f"{TENSOR}/allocation_info/memory_offset_high": 1}, "at offset 4294967296 do not fit"),
    ({f"{TENSOR}/data_buffer_idx": 1}, "there is no mutable data segment 0"),
    ({f"{TENSOR}/extra_tensor_info": {"location": 1}}, "has no fully_qualified_name"),
    ({f"{TENSOR}/extra_tensor_info": {"device_type": 9}}, "unknown device_type 9"),
    ({f"{TENSOR}/extra_tensor_info": {"device_index": -2}}, "the device index is -2"),
    (constant(1), "24 bytes at offset 0 do not fit in its stored data, which has 16"),
    (constant(2), "there is no constant 2"),
    ({STEP: {}}, "unknown kind of instruction, tag 0"),
    (step("KernelCall", op_index=1), "'forward', chain 0, instruction 0: there is no operator 1"),
    (step("KernelCall"), "the KernelCall table has no args"),
    (step("KernelCall", args=[-1]), "there is no value -1"),
    (step("DelegateCall", delegate_index=-1), "there is no delegate -1"),
    (step("MoveCall", move_from=5), "there is no value 5"),
    (step("MoveCall", move_to=6), "there is no value 6"),
    (step("JumpFalseCall"), "a jump cannot test value 0 (Float Tensor)"),
    (step("JumpFalseCall", cond_value_index=1, destination_instruction=3), "jump to 3 leaves"),
    (step("JumpFalseCall", cond_value_index=1, destination_instruction=-1), "jump to -1 leaves"),
    (step("FreeCall", value_index=4), "only a tensor can be freed, not value 4 (String)"),
]


@pytest.mark.parametrize(("changes", "message"), FAULTS, ids=range(len(FAULTS)))
def test_a_fault_in_the_tables(refusal_of, changes, message):
    tables = sound_tables()
    for path, value in changes.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("/"))
        holder = tables
        for key in parents:
            holder = holder[key]
        holder[last] = value

    assert message in refusal_of(encode_program(tables, bytes(32)))


def test_two_methods_with_one_name(refusal_of):
    tables = program_tables([])
    tables["execution_plan"] *= 2

    assert refusal_of(encode_program(tables)) == "the method 'forward' appears twice"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"ET12", b"ET13", "the format ET13 is newer than ET12"),
        (b"ET12", b"ET11", "the format ET11 is older than ET12"),
        (b"eh00", b"eh01", "the header eh01 is newer than eh00"),
        (b"eh00\x20", b"eh00\x10", "a header cannot be 16 bytes long"),
        (b"text\0", b"text!", "value 4: the string string_val has no terminator"),
        (b"text", b"te\xfft", "value 4: the string string_val is not UTF-8"),
        (b"\4\0\0\0text", b"\xff\xff\xff\xfftext", "string_val, of length 4294967295, runs past"),
    ],
)
def test_a_fault_in_the_bytes_names_its_offset(refusal_of, old, new, message):
    data = encode_program(sound_tables(), bytes(32))

    found = refusal_of(data.replace(old, new))

    assert message in found
    offset = int(re.fullmatch(r".* \(at byte (\d+)\)", found)[1])
    assert 0 <= offset - data.index(old) < len(old)


def test_segments_that_overlap_the_tables(refusal_of):
    data = bytearray(encode_program(sound_tables(), bytes(32)))
    struct.pack_into("<Q", data, 24, 64)

    assert "starts the segments at byte 64, inside the tables" in refusal_of(data)


def test_faults_in_a_data_file(refusal_of):
    layout = {"scalar_type": "FLOAT", "sizes": [2], "dim_order": [0]}
    tables = {"segments": [{"size": 4}], "named_data": [{"key": "w", "tensor_layout": layout}]}
    data = encode_data(tables, bytes(4))

    assert "named data 0: 8 bytes at offset 0 do not fit" in refusal_of(data, read_data)
    assert "FT02 is newer" in refusal_of(data.replace(b"FT01", b"FT02"), read_data)
    assert "FH02 is newer" in refusal_of(data.replace(b"FH01", b"FH02"), read_data)
    assert "FH01 is missing" in refusal_of(data.replace(b"FH01", b"...."), read_data)
    assert "version 1 is newer" in refusal_of(encode_data({"version": 1}, b""), read_data)
    assert "has no segments" in refusal_of(encode_data({}, b""), read_data)


def zip_archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("model/data.pkl", "")
    return buffer.getvalue()


@pytest.mark.parametrize("read", [read_program, read_data])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file is empty"),
        (b"- op: add.out\n", "it looks like text"),
        (b"version https://git-lfs", "it looks like a Git LFS pointer"),
        (zip_archive(), "it looks like a zip archive"),
        (b"\x08\x0a\x12\x07pytorch\x1a\x062.13.0", "it looks like an ONNX model"),
        (b"\x1c\0\0\0TFL3" + bytes(32), "it looks like a TensorFlow Lite model"),
        (b"\x1c\0\0\0BP08" + bytes(32), "it looks like a bundled program"),
        (bytes(64), "is missing (at byte 4)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file(refusal_of, read, data, message):
    assert message in refusal_of(data, read)


def test_one_format_given_for_the_other(refusal_of):
    program, data = encode_program(program_tables([])), encode_data({}, b"")

    assert refusal_of(data) == "not a .pte file: it looks like a .ptd data file"
    assert refusal_of(program, read_data) == "not a .ptd file: it looks like a .pte program"


@pytest.mark.parametrize("read", [read_program, read_data])
def test_what_is_not_a_file(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")

    assert "No such file" in refusal(tmp_path / "missing", read)
    assert "null" in refusal(tmp_path / "a\0b", read)
    assert "a directory" in refusal(tmp_path, read)
    assert "a pipe" in refusal(tmp_path / "pipe", read)


def assert_every_truncation_is_refused(source, path, read):
    data = source.read_bytes()
    path.write_bytes(data)
    for size in reversed(range(len(data))):
        os.truncate(path, size)
        with pytest.raises(ProgramError, match=r"truncated|empty|not a \.pt. file"):
            read(path)


def test_every_truncation_of_a_program(each_export, tmp_path):
    assert_every_truncation_is_refused(each_export, tmp_path / "cut.pte", read_program)


def test_every_truncation_of_a_program_with_no_header(tmp_path):
    path = write_program(tmp_path / "m.pte", [call("my::op", tensor())])

    assert_every_truncation_is_refused(path, tmp_path / "cut.pte", read_program)


def test_every_truncation_of_a_data_file(exported_data, tmp_path):
    assert_every_truncation_is_refused(exported_data, tmp_path / "cut.ptd", read_data)
