"""Fetching a tensor's bytes, after the files have been read."""

import pytest

from edgekern.errors import ProgramError
from edgekern.program import read_bytes, read_data, read_program, tensor_bytes
from support.programs import encode_data, encode_program, program_tables, tensor, write_program


@pytest.fixture
def fetch(tmp_path):
    """Fetches the initial value of `cache`, an external mutable tensor of four bytes."""
    tables = program_tables([("my::op", [tensor("Byte", (4,))])])
    external = {"location": "EXTERNAL", "fully_qualified_name": "cache"}
    tables["execution_plan"][0]["values"][0]["val"]["extra_tensor_info"] = external
    (tmp_path / "m.pte").write_bytes(encode_program(tables))
    program = read_program(tmp_path / "m.pte")
    return lambda *data_files: tensor_bytes(program, program.methods[0].values[0], data_files)


def data_file(path, key="cache", sizes=(4,)):
    layout = sizes and {"scalar_type": "BYTE", "sizes": sizes, "dim_order": [0]}
    tables = {"segments": [{"size": 6}], "named_data": [{"key": key, "tensor_layout": layout}]}
    path.write_bytes(encode_data(tables, b"abcdef"))
    return read_data(path)


def test_a_tensor_is_found_in_any_of_the_files(fetch, tmp_path):
    assert fetch(data_file(tmp_path / "a.ptd", "other"), data_file(tmp_path / "b.ptd")) == b"abcd"


def test_a_missing_tensor_names_the_nearest_key(fetch, tmp_path):
    with pytest.raises(ProgramError, match=r"m\.pte: error: .*'cache' is in none.*\n.*'caches'"):
        fetch(data_file(tmp_path / "a.ptd", "caches"))


def test_a_tensor_in_two_files_is_ambiguous(fetch, tmp_path):
    with pytest.raises(ProgramError, match=r"is in both .*a\.ptd and .*b\.ptd"):
        fetch(data_file(tmp_path / "a.ptd"), data_file(tmp_path / "b.ptd"))


@pytest.mark.parametrize(("sizes", "found"), [((5,), r"Byte \[5\]"), (None, "not a tensor")])
def test_the_layouts_must_agree(fetch, tmp_path, sizes, found):
    with pytest.raises(ProgramError, match=rf"a\.ptd: error: 'cache' is {found}.* Byte \[4\]"):
        fetch(data_file(tmp_path / "a.ptd", sizes=sizes))


def test_a_file_that_has_changed_or_gone_is_noticed(fetch, tmp_path):
    data = data_file(tmp_path / "a.ptd")

    (tmp_path / "a.ptd").write_bytes(bytes(1000))
    with pytest.raises(ProgramError, match="the file changed"):
        fetch(data)
    (tmp_path / "a.ptd").unlink()
    with pytest.raises(ProgramError, match="No such file"):
        fetch(data)


def test_a_relative_path_survives_a_change_of_directory(tmp_path, monkeypatch):
    data_file(tmp_path / "a.ptd")
    monkeypatch.chdir(tmp_path)
    data = read_data("a.ptd")
    monkeypatch.chdir(tmp_path.parent)

    assert (data.path, read_bytes(data, data.segments[0])) == ("a.ptd", b"abcdef")


def test_an_activation_has_no_bytes(tmp_path):
    program = read_program(write_program(tmp_path / "m.pte", [("my::op", [tensor()])]))

    with pytest.raises(ValueError, match="value 0 has no stored contents"):
        tensor_bytes(program, program.methods[0].values[0])
