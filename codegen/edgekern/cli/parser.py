"""The commands and their flags."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from edgekern import __version__

_RUNTIMES = ("edgekern", "executorch")
_DEFAULT_LIBRARIES = ["builtin"]
_LIBRARY_HELP = "an operator YAML file, or 'builtin'; earlier libraries take priority"


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Libraries may follow a flag. argparse cannot do that by itself in a subcommand."""
    parser = build_parser()
    arguments, rest = parser.parse_known_args(argv)
    if rest:
        if "libraries" not in arguments or any(word.startswith("-") for word in rest):
            parser.error(f"unrecognized arguments: {' '.join(rest)}")
        is_default = arguments.libraries is _DEFAULT_LIBRARIES
        arguments.libraries = rest if is_default else [*arguments.libraries, *rest]
    return arguments


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="edgekern",
        description="Turns operator YAML into kernel registries for ExecuTorch and for firmware.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"edgekern {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(module=module)
        return added

    init = command("init", "init", "Write a small project that builds as it stands.")
    init.add_argument("directory", metavar="DIR", type=Path)

    check = command("check", "check", "Validate; with models, prove that every call has a kernel.")
    _add_libraries(check)
    _add_models(check)
    check.add_argument("--runtime", choices=_RUNTIMES, help="check against this runtime too")

    listing = command("list", "listing", "Show operators, kernels and keys.")
    _add_libraries(listing)
    _add_json(listing)

    gen = command("gen", "gen", "Write a registry's sources and headers into DIR/NAME.")
    _add_libraries(gen)
    _add_output(gen)
    gen.add_argument("--name", default="ops", help="the registry's namespace (default: ops)")
    _add_models(gen)
    _add_repeated(gen, "--ops", "A,B", "select these operators; '' selects none")
    _add_repeated(gen, "--selection", "F.yaml", "select what a selected_operators.yaml does")
    gen.add_argument(
        "--depfile", metavar="T.d", type=Path, help="write a Make rule: T needs the files read"
    )

    stubs = command("stubs", "stubs", "Write kernel skeletons that compile. Never overwrites.")
    _add_libraries(stubs)
    _add_output(stubs)

    explain = command("explain", "explain", "Show which kernel each call of a model gets, and why.")
    explain.add_argument("model", metavar="M.pte", nargs=1)
    _add_libraries(explain, default=_DEFAULT_LIBRARIES)
    _add_provided(explain)
    _add_json(explain)

    command("cmake-dir", "cmake_dir", "Print the value for -Dedgekern_DIR.")
    return parser


def _add_libraries(parser: argparse.ArgumentParser, default: list[str] | None = None) -> None:
    nargs = "*" if default else "+"
    parser.add_argument(
        "libraries", metavar="LIBRARY", nargs=nargs, default=default, help=_LIBRARY_HELP
    )
    aten = parser.add_mutually_exclusive_group()
    aten.add_argument(
        "--aten-yaml-path", metavar="F", help="take ATen's schemas from this native_functions.yaml"
    )
    aten.add_argument(
        "--aten-from-torch", action="store_true", help="take them from the installed torch"
    )


def _add_repeated(parser: argparse.ArgumentParser, flag: str, metavar: str, summary: str) -> None:
    parser.add_argument(flag, metavar=metavar, action="append", help=f"{summary} (repeatable)")


def _add_models(parser: argparse.ArgumentParser) -> None:
    _add_repeated(parser, "--model", "M.pte", "a model whose every call needs a kernel")
    _add_provided(parser)


def _add_provided(parser: argparse.ArgumentParser) -> None:
    summary = "operators, or a library, whose kernels are linked in from elsewhere"
    _add_repeated(parser, "--provided", "A,B|LIBRARY", summary)


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True)
    parser.add_argument("--runtime", choices=_RUNTIMES, default=_RUNTIMES[0])


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")
