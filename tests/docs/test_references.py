"""Each public name stands in its reference."""

import argparse
import json
import re

import pytest

import edgekern.errors
import edgekern.language
from edgekern.cli.parser import build_parser
from support import manual
from support.tools import ROOT

COMMANDS = next(
    action.choices
    for action in build_parser()._actions
    if isinstance(action, argparse._SubParsersAction)
)


def missing(names, markdown):
    assert names
    return set(names) - manual.code_words(markdown)


def sources(*patterns):
    return "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))


def sections(page, name):
    """Those whose heading has this name, or that are about every command."""
    parts = re.split(r"(?m)^## ", manual.text(page))
    return "".join(part for part in parts if re.match(rf".*`{name}`|Every command", part))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag(command):
    flags = {flag for action in COMMANDS[command]._actions for flag in action.option_strings}
    assert missing(flags | {command}, sections("docs/commands.md", command)) == set()


def test_no_page_names_a_flag_that_a_command_lacks():
    for page in manual.PAGES:
        for command, rest in re.findall(r"\bedgekern (\w+) ([^`#\n]*)", manual.text(page)):
            if command in COMMANDS:
                known = COMMANDS[command]._option_string_actions
                assert set(re.findall(r"--[\w-]+", rest)) <= set(known), f"{page}: {rest}"


def cmake_functions(*patterns):
    found = re.findall(r"(?ms)^function\(([a-z]\w*)(.*?)^endfunction", sources(*patterns))
    assert found
    for name, body in found:
        lists = "".join(re.findall(r"cmake_parse_arguments\((?:PARSE_ARGV)?([^)]*)", body))
        yield name, set(re.findall(r"(?<![{\w])[A-Z][A-Z_]+\b", lists))


def test_every_cmake_argument():
    for name, arguments in cmake_functions("cmake/Edgekern*.cmake"):
        assert missing(arguments, sections("docs/cmake.md", name)) == set(), name


def test_every_argument_of_the_stand_ins_for_executorchs_functions():
    for name, arguments in cmake_functions("cmake/Codegen.cmake", "cmake/codegen/*.cmake"):
        assert missing(arguments | {name}, manual.text("docs/migration.md")) == set()


def test_every_cmake_variable():
    code = sources("cmake/*.cmake", "runtime/CMakeLists.txt", "kernels/CMakeLists.txt")
    names = re.findall(r"(?:option\(|set\((?=\S+ \S+ CACHE [FS]))(EDGEKERN_\w+)", code)
    assert missing(names, manual.text("docs/cmake.md")) == set()


def test_every_c_function_type_and_error():
    headers = [path.read_text() for path in ROOT.glob("runtime/include/edgekern/*.h")]
    code = "".join(header for header in headers if header.startswith("/*"))
    names = re.findall(r"(?m)^\w[\w *]* (edgekern_\w+)\(", code)
    names += re.findall(r"(?m)^} (edgekern_\w+);", code)
    names += re.findall(r"(?m)^  (EDGEKERN_\w+)(?: = 0x|,)", code)
    assert "edgekern_file_transport_open" in names
    private = {"edgekern_instance"}
    assert missing(names, manual.text("docs/c-api.md")) == private


def test_every_yaml_key():
    def keys(schema):
        if isinstance(schema, dict):
            yield from schema.get("properties", ())
        for child in schema.values() if isinstance(schema, dict) else schema:
            if isinstance(child, dict | list):
                yield from keys(child)

    pages = ("docs/yaml.md", "docs/python-in-yaml.md", "docs/pytorch.md", "docs/adding-kernels.md")
    names = set(keys(json.loads(sources("yaml/operators.schema.json"))))
    assert missing(names, "".join(map(manual.text, pages))) == set()


def test_every_name_of_the_kernel_language():
    names = {*edgekern.__all__, *edgekern.language.__all__}
    assert missing(names, manual.text("docs/language.md")) == set()


def test_every_error_class():
    names = [
        name
        for name, value in vars(edgekern.errors).items()
        if isinstance(value, type) and issubclass(value, edgekern.errors.EdgekernError)
    ]
    assert missing(names, "".join(map(manual.text, manual.PAGES))) == set()
