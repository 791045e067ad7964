"""Each file of cases/ gives the result that cases/expected.tsv states."""

import csv
from pathlib import Path

import pytest

from support.tools import edgekern

CASES = Path(__file__).with_name("cases")
ROWS = list(csv.reader((CASES / "expected.tsv").read_text().splitlines()[1:], delimiter="\t"))


@pytest.mark.parametrize(("name", "result", "line", "words"), ROWS, ids=[row[0] for row in ROWS])
def test_case(name, result, line, words):
    path = CASES / name
    checked = edgekern("check", path, status=int(result == "error"))
    if result == "ok":
        assert checked.stderr == ""
        output = edgekern("list", path, "--json").stdout
    else:
        output = checked.stderr
        assert output.startswith(f"{path}:{line}:" if line else f"{path}:")
        assert output.count(f" {result}: ") == 1
    assert [word for word in words.split() if word not in output] == []
