"""The commands and their flags."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from edgekern import __version__

_RUNTIMES = ("edgekern", "executorch")
_DEVICES = ("cpu", "cuda")
_LARGEST_COUNT = 10_000_000
_DEFAULT_LIBRARIES = ["builtin"]
_MODEL_HELP = "a program that ExecuTorch has exported"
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
        description="Turns operator YAML into kernel registries, and .pte models into C++.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"edgekern {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(module=module)
        _add_configuration(added)
        return added

    init = command("init", "init", "Write a small project that builds as it stands.")
    init.add_argument("directory", metavar="DIR", type=Path, help="where to write")

    check = command("check", "check", "Validate; with models, prove that every call has a kernel.")
    _add_libraries(check)
    _add_models(check)
    _add_devices(check, "where the models' calls may run")
    check.add_argument("--runtime", choices=_RUNTIMES, help="check against this runtime too")

    listing = command("list", "listing", "Show operators, kernels and keys.")
    _add_libraries(listing)
    _add_devices(listing, "show the kernels of these", _DEVICES)
    _add_json(listing)

    gen = command("gen", "gen", "Write a registry's sources and headers into DIR/NAME.")
    _add_libraries(gen)
    _add_output(gen)
    _add_runtime(gen)
    gen.add_argument("--name", default="ops", help="the registry's namespace (default: ops)")
    _add_devices(gen, "bind the kernels of these")
    _add_models(gen)
    _add_repeated(gen, "--ops", "A,B", "select these operators; '' selects none")
    _add_repeated(gen, "--selection", "F.yaml", "select what a selected_operators.yaml does")
    _add_depfile(gen)

    stubs = command("stubs", "stubs", "Write kernel skeletons that compile. Never overwrites.")
    _add_libraries(stubs)
    _add_output(stubs)
    _add_runtime(stubs)
    _add_devices(stubs, "write the kernels of these", _DEVICES)

    explain = command("explain", "explain", "Show which kernel each call of a model gets, and why.")
    explain.add_argument("model", metavar="M.pte", nargs=1, help=_MODEL_HELP)
    _add_libraries(explain, default=_DEFAULT_LIBRARIES)
    _add_provided(explain)
    _add_devices(explain, "where calls may run, in order of preference")
    _add_json(explain)

    compiling = command("compile", "compile", "Write a model as C++ with a C API into DIR/NAME.")
    _add_model_flags(compiling)
    _add_output(compiling)
    compiling.add_argument(
        "--report", metavar="FILE.html", type=Path, help="build it too, and describe the result"
    )
    compiling.add_argument(
        "--standalone", action="store_true", help="add all the source that it needs, and a Makefile"
    )
    _add_depfile(compiling)

    running = command("run", "run", "Compile, build, run and measure a model.")
    _add_model_flags(running)
    running.add_argument("--method", help="default: forward, or the only one")
    running.add_argument("--inputs", metavar="I.npz", help="default: seeded random values")
    running.add_argument("--outputs", metavar="O.npz", type=Path, help="write the outputs here")
    _add_option_flag(running, "threads", "N", "how many share the work (default: 1)")
    running.add_argument(
        "--repeat", metavar="N", type=_count, help="timed runs (default: about 0.2 s of them)"
    )
    running.add_argument("--profile", action="store_true", help="time each step")
    running.add_argument(
        "--compare",
        action="store_true",
        help="compare each step with the library's kernels, and fail at the first that differs",
    )
    _add_json(running)

    tuning = command("tune", "tune", "Measure a model's alternatives, and record the best.")
    _add_model_flags(tuning)
    tuning.add_argument("--method", help="default: all, or with --inputs, as for run")
    tuning.add_argument("--inputs", metavar="I.npz", help="default: seeded random values")
    _add_option_flag(tuning, "threads", "N", "tune for so many threads")
    _add_json(tuning)

    _add_json(command("config", "config", "Show each option's value, and where it came from."))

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


def _add_devices(
    parser: argparse.ArgumentParser, summary: str, default: tuple[str, ...] | None = None
) -> None:
    summary += f" (default: {','.join(default or _DEVICES[:1])})"
    parser.add_argument("--devices", metavar="A,B", type=_devices, default=default, help=summary)


def _devices(text: str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(name.strip() for name in text.lower().split(",")))
    if unknown := [name for name in names if name not in _DEVICES]:
        raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(_DEVICES)}")
    return names


def _add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="DIR", type=Path, required=True, help="where to write"
    )


def _add_runtime(parser: argparse.ArgumentParser) -> None:
    summary = f"the runtime that calls the kernels (default: {_RUNTIMES[0]})"
    parser.add_argument("--runtime", choices=_RUNTIMES, default=_RUNTIMES[0], help=summary)


def _add_depfile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--depfile", metavar="T.d", type=Path, help="write a Make rule: T needs the files read"
    )


def _add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="M.pte", help=_MODEL_HELP)
    parser.add_argument("--name", help="starts each C name (default: from the model's file name)")
    summary = "host (default), generic, aarch64, cortex-m4, cuda and others, or a YAML file"
    parser.add_argument("--target", metavar="T", default="host", help=summary)
    _add_repeated(parser, "--library", "L", "operator YAML that comes before 'builtin'")
    _add_repeated(parser, "--source", "F.cpp", "C++ that defines a library's kernels")
    _add_repeated(parser, "--data", "W.ptd", "a file with the model's external weights")
    _add_option_flag(parser, "cuda_arch", "87,90", "the GPUs that --target cuda builds for")
    _add_option_flag(parser, "memory_budget", "BYTES", "stream the weights that do not fit in this")


def _add_configuration(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("configuration")
    group.add_argument(
        "--set", metavar="NAME=VALUE", action="append", help="set an option (repeatable)"
    )
    summary = "the TOML file of options, or the folder from which to look for one (default: .)"
    group.add_argument("--config", metavar="PATH", type=Path, help=summary)


def _add_option_flag(
    parser: argparse.ArgumentParser, name: str, metavar: str, summary: str
) -> None:
    """A flag that is short for --set NAME=VALUE."""
    parser.add_argument(
        f"--{name.replace('_', '-')}",
        metavar=metavar,
        dest="set",
        action="append",
        type=lambda text: f"{name}={text}",
        help=summary,
    )


def _count(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and 1 <= int(text) <= _LARGEST_COUNT):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 to {_LARGEST_COUNT}")
    return int(text)


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")
