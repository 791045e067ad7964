"""Reads a program."""

from __future__ import annotations

import os

from edgekern.program._chains import ChainReader
from edgekern.program._container import open_container
from edgekern.program._faults import quoted, read_each, refuse_repeats, within
from edgekern.program._flatbuffer import Table
from edgekern.program._headers import PTE
from edgekern.program._records import ByteRange, Delegate, Method, Program
from edgekern.program._storage import FileStorage, read_file_storage, read_planned_buffers
from edgekern.program._values import Values


def read_program(path: str | os.PathLike[str]) -> Program:
    """Reads and validates a `.pte` file without touching its weights, or raises `ProgramError`."""
    path = os.fspath(path)
    with open_container(path, PTE) as file:
        methods = _read_methods(file.root, read_file_storage(file.root, file.segments))
        return Program(path, file.stamp, file.version, file.segments, file.named_data, methods)


def _read_methods(root: Table, storage: FileStorage) -> tuple[Method, ...]:
    plans = read_each(
        "method", root.tables("execution_plan"), lambda _, plan: (plan.name("name"), plan)
    )
    if not plans:
        raise root.fault("the program has no method")
    refuse_repeats("method", (name for name, _ in plans))
    methods = []
    for name, plan in plans:
        with within(f"method {quoted(name)}"):
            methods.append(_read_method(name, plan, storage))
    return tuple(methods)


def _read_method(name: str, plan: Table, storage: FileStorage) -> Method:
    plan.require("values")
    buffers = read_planned_buffers(plan)
    values = Values(plan, storage, buffers)
    operators = read_each("operator", plan.tables("operators"), _read_operator)
    delegates = read_each(
        "delegate", plan.tables("delegates"), lambda _, table: _read_delegate(table, storage)
    )
    reader = ChainReader(values, operators, delegates, buffers)
    chains = read_each("chain", plan.tables("chains"), reader.read)
    if not chains:
        raise plan.fault("there is no chain of instructions")
    with within("inputs and outputs"):
        trees = plan.optional_table("container_meta_type")
        return Method(
            name,
            values.stored,
            values.indices(plan, "inputs"),
            values.indices(plan, "outputs"),
            chains,
            operators,
            delegates,
            buffers,
            input_tree=trees.text("encoded_inp_str") if trees else "",
            output_tree=trees.text("encoded_out_str") if trees else "",
        )


def _read_operator(_: int, table: Table) -> str:
    name, overload = table.name("name"), table.name("overload", required=False)
    return f"{name}.{overload}" if overload else name


def _read_delegate(table: Table, storage: FileStorage) -> Delegate:
    return Delegate(
        table.name("id"),
        storage.delegate_data(table.table("processed")),
        read_each("compile spec", table.tables("compile_specs"), _read_compile_spec),
    )


def _read_compile_spec(_: int, table: Table) -> tuple[str, ByteRange]:
    return table.text("key"), table.byte_range("value")
