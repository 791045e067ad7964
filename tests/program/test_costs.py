"""Neither large weights nor a small, crafted file can make reading expensive."""

import os
import struct
import subprocess
import sys
import tracemalloc

import pytest

from edgekern.errors import ProgramError
from edgekern.program import _flatbuffer, read_program
from support.programs import call, encode_program, program_tables, tensor, write_program

MEGABYTE = 2**20

# A page that is touched, or memory that is read into, counts in the peak resident size.
LIST_OPERATORS = """
import pathlib, re, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from edgekern.program import read_program
print(*read_program(sys.argv[1]).methods[0].operators)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def list_operators(path):
    """The operators, and the peak resident bytes of a process with 1 GB of address space."""
    output = subprocess.check_output([sys.executable, "-c", LIST_OPERATORS, path], text=True)
    operators, kilobytes = output.splitlines()
    return operators, int(kilobytes) * 1024


def tables_with_weights(megabytes):
    tables = program_tables([("my::op", [tensor("Byte", (megabytes, MEGABYTE))])])
    weights = tables["execution_plan"][0]["values"][0]["val"]
    weights.update(allocation_info=None, data_buffer_idx=1)
    return tables


@linux_only
def test_weights_in_a_segment_are_neither_read_nor_mapped(tmp_path):
    path, size = tmp_path / "m.pte", 4096 * MEGABYTE
    tables = tables_with_weights(4096)
    tables["segments"] = [{"size": size}]
    tables["constant_segment"]["offsets"] = [0, 0]
    data = bytearray(encode_program(tables, b"\0"))
    struct.pack_into("<Q", data, 32, size)
    path.write_bytes(data)
    os.truncate(path, len(data) - 1 + size)

    operators, peak = list_operators(path)

    assert operators == "my::op"
    assert peak < 64 * MEGABYTE


@linux_only
def test_weights_inside_the_tables_are_not_read(tmp_path):
    path, size = tmp_path / "m.pte", 512 * MEGABYTE
    tables = tables_with_weights(512)
    tables["constant_buffer"] = [{}, {"storage": list(b"mark")}]
    data = encode_program(tables).replace(b"\4\0\0\0mark", struct.pack("<I4s", size, b"mark"))
    path.write_bytes(data)
    os.truncate(path, len(data) + size)

    operators, peak = list_operators(path)

    assert operators == "my::op"
    assert peak < 64 * MEGABYTE


def shared_tables(count):
    """A method with `count` chains, all one table, of `count` instructions, all one table."""
    import flatbuffers

    builder = flatbuffers.Builder()

    def vector(offset, length):
        builder.StartVector(4, length, 4)
        for _ in range(length):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    def table(offsets, tag=0):
        builder.StartObject(8)
        builder.PrependUint8Slot(0, tag, 0)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        return builder.EndObject()

    null, move = table({1: table({})}, tag=1), table({1: table({})}, tag=3)
    chain = table({2: vector(move, count)})
    plan = table({0: builder.CreateString("forward"), 2: vector(null, 1), 5: vector(chain, count)})
    builder.Finish(table({1: vector(plan, 1)}), b"ET12")
    return builder.Output()


def test_some_sharing_is_fine(tmp_path):
    (tmp_path / "m.pte").write_bytes(shared_tables(3))

    assert len(list(read_program(tmp_path / "m.pte").methods[0].instructions())) == 9


def test_four_million_instructions_in_sixteen_kilobytes_are_refused_cheaply(tmp_path):
    (tmp_path / "m.pte").write_bytes(shared_tables(2000))

    tracemalloc.start()
    try:
        with pytest.raises(ProgramError, match="the limit of 4 times their size"):
            read_program(tmp_path / "m.pte")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < 2 * MEGABYTE


def test_one_long_list_passed_many_times_is_refused(tmp_path):
    tables = program_tables([("my::op", [[0.5] * 1000])])
    tables["execution_plan"][0]["chains"][0]["instructions"][0]["instr_args"]["args"] *= 1000
    (tmp_path / "m.pte").write_bytes(encode_program(tables))

    with pytest.raises(ProgramError, match=r"instruction 0: .* limit of 4 times"):
        read_program(tmp_path / "m.pte")


def test_the_limit_on_items_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(_flatbuffer, "MAX_ITEMS", 1000)
    path = write_program(tmp_path / "m.pte", [call("my::op", tensor()) for _ in range(200)])

    with pytest.raises(ProgramError, match="the limit of 1,000 tables and list elements"):
        read_program(path)
