"""Writes a `.pte` without the executorch package, which a machine with a GPU may lack.

It takes a model of fixed sizes, with no control flow and no mutable buffers.
"""

import operator
import struct
from pathlib import Path

import torch
from torch.export.graph_signature import InputKind

from edgekern.graph.values import NUMPY_DTYPES
from edgekern.program._schema import TABLES, UNIONS
from support.programs import Constant, call, program_tables, tensor, with_segment

_DTYPES = {getattr(torch, str(NUMPY_DTYPES[t])): t for t in NUMPY_DTYPES}


def export_plainly(path, module, inputs):
    program = torch.export.export(module.eval(), inputs).run_decompositions()
    stored = {**program.state_dict, **program.constants}
    specs = {spec.arg.name: spec for spec in program.graph_signature.input_specs}
    values, calls, ports = {}, [], []
    for node in program.graph.nodes:
        if node.op == "output":
            outputs = [values[result] for result in node.args[0]]
        elif node.op == "placeholder" and specs[node.name].kind is InputKind.USER_INPUT:
            ports.append(values.setdefault(node, _planned(node.meta["val"])))
        elif node.op == "placeholder":
            values[node] = _constant(stored[specs[node.name].target])
        elif node.target is operator.getitem:
            values[node] = values[node.args[0]][node.args[1]]
        elif node.meta.get("val") is not None:
            values[node] = _planned(node.meta["val"])
            calls.append(_call(node, values))
    segment = bytearray()
    tables = program_tables(calls, inputs=ports, outputs=outputs, segment=segment)
    Path(path).write_bytes(with_segment(_encode(tables), segment))
    return path


def _planned(example):
    if not torch.is_tensor(example):
        return [_planned(each) for each in example]
    return tensor(_DTYPES[example.dtype], example.shape)


def _constant(value):
    data = value.detach().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()
    return Constant(
        _DTYPES[value.dtype], tuple(value.shape), tuple(range(value.dim())), False, data
    )


def _call(node, values):
    schema, result = _out_form(node.target), values[node]
    given = dict(zip((a.name for a in node.target._schema.arguments), node.args, strict=False))
    given |= node.kwargs
    arguments = [
        _argument(given.get(formal.name, formal.default_value), formal, values, node)
        for formal in schema.arguments
        if not formal.is_out
    ]
    count = len(schema.arguments) - len(arguments)
    outs = result if count > 1 else [result]
    return call(f"{schema.name}.{schema.overload_name}", *arguments, *outs, outs=count)


def _out_form(functional):
    """A view becomes a copy, and options that the output implies are left out."""
    name = functional._opname + ("_copy" if functional.is_view else "")
    packet = getattr(torch.ops.aten, name)

    def inputs(schema):
        implied = {"dtype", "layout", "device", "pin_memory", "implicit"}
        return [
            (a.name, str(a.type))
            for a in schema.arguments
            if not a.is_out and a.name not in implied
        ]

    schemas = (getattr(packet, overload)._schema for overload in packet.overloads())
    return next(
        schema
        for schema in schemas
        if schema.arguments[-1].is_out and inputs(schema) == inputs(functional._schema)
    )


def _argument(value, formal, values, node):
    if isinstance(value, torch.fx.Node):
        return values[value]
    if isinstance(value, list | tuple):
        return [values[item] if isinstance(item, torch.fx.Node) else item for item in value]
    if isinstance(value, torch.dtype):
        return int(_DTYPES[value])
    if isinstance(value, torch.memory_format):
        return None
    if str(formal.type) == "Tensor":
        return _constant(
            torch.tensor(value, dtype=torch.result_type(node.args[0].meta["val"], value))
        )
    return float(value) if str(formal.type) == "float" else value


def _encode(tables):
    """A flatbuffer, written from the front: each table comes before all that it refers to."""
    data = bytearray(b"\0\0\0\0ET12")

    def align(unit, ahead=0):
        data.extend(bytes(-(len(data) + ahead) % unit))
        return len(data)

    def refer(at, value, kind):
        struct.pack_into("<I", data, at, write(value, kind) - at)

    def write(value, kind):
        if isinstance(value, dict):
            return write_table(value, kind)
        start = align(8, 4)
        data.extend(struct.pack("<I", len(value)))
        if isinstance(value, str):
            data.extend(value.encode() + b"\0")
        elif kind not in TABLES:
            data.extend(struct.pack(f"<{len(value)}{kind}", *value))
        else:
            data.extend(bytes(4 * len(value)))
            for index, item in enumerate(value, 1):
                refer(start + 4 * index, item, kind)
        return start

    def write_table(fields, name):
        # Every field gets eight bytes, so that all are aligned.
        places = [
            8 + 8 * slot if field in fields else 0 for field, (slot, _) in TABLES[name].items()
        ]
        vtable = align(2)
        data.extend(
            struct.pack(f"<{len(places) + 2}H", 4 + 2 * len(places), 8 + 8 * len(places), *places)
        )
        start = align(8)
        data.extend(struct.pack("<i", start - vtable).ljust(8 + 8 * len(places), b"\0"))
        for field, value in fields.items():
            slot, kind = TABLES[name][field]
            at = start + places[slot]
            if kind in UNIONS:
                member = fields[f"{field}_type"]
                data[at - 8] = list(UNIONS[kind].values()).index(member) + 1
                refer(at, value, member)
            elif isinstance(value, int | float):
                struct.pack_into(f"<{kind}", data, at, value)
            elif kind == "s" or not isinstance(value, str):
                refer(at, value, kind)
        return start

    refer(0, tables, "Program")
    return bytes(data)
