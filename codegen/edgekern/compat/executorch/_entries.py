"""Operator entries as plain data, which is written back as it was spelt."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import Any, TypeAlias

import yaml

from edgekern._report import Report
from edgekern.declarations.library import FORMAT_KEY
from edgekern.declarations.nodes import Node, Scalar, Sequence, parse_documents
from edgekern.declarations.source import Source
from edgekern.model._library import Kernel

Entry: TypeAlias = dict[str, Any]


class _Unquoted(str):
    """A scalar that was written without quotes, so that `null` and `0` keep their meaning."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_unquoted(self, text: str) -> yaml.ScalarNode:
        tag = self.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
        return self.represent_scalar(tag, str(text) or "null")


_Dumper.add_representer(_Unquoted, _Dumper.represent_unquoted)


def read_entries(path: str, report: Report) -> list[Entry]:
    """One for each operator of a library that has been loaded without an error."""
    documents = parse_documents(Source.read(path, report), report)
    entries = (entry for root in documents for entry in _data(root))
    return [entry for entry in entries if FORMAT_KEY not in entry]


def _data(node: Node) -> Any:
    if isinstance(node, Scalar):
        return _Unquoted(node.text) if node.is_plain else node.text
    if isinstance(node, Sequence):
        return [_data(item) for item in node.items]
    return {key: _data(value) for key, (_, value) in node.pairs.items()}


def dump_entries(entries: Iterable[Entry]) -> str:
    texts = (yaml.dump([entry], Dumper=_Dumper, sort_keys=False, width=2**20) for entry in entries)
    return "\n".join(texts) or "[]\n"


def with_kernels(entry: Entry, kernels: Iterable[Kernel]) -> Entry:
    """The entry with more kernels, whose aliases get names that it does not use."""
    result = dict(entry)
    result["kernels"] = [*_listed(entry), *(_item(kernel, result) for kernel in kernels)]
    return result


def _listed(entry: Entry) -> list[Entry]:
    """An entry with `dispatch` needs no `kernels`."""
    return entry["kernels"] if isinstance(entry.get("kernels"), list) else []


def _item(kernel: Kernel, entry: Entry) -> Entry:
    arg_meta: dict[str, list[str]] = {}
    for dtypes in kernel.pattern.dtypes:
        alias = _add_alias(entry, "type_alias", "T", [dtype.name for dtype in dtypes.values])
        arg_meta |= {name: [alias, "any"] for name in dtypes.arguments}
    for orders in kernel.pattern.orders:
        values = [order if isinstance(order, str) else list(order) for order in orders.values]
        alias = _add_alias(entry, "dim_order_alias", "D", values if values[1:] else values[0])
        for name in orders.arguments:
            arg_meta.setdefault(name, ["any", "any"])[1] = alias
    name = f"{kernel.cpp_namespace.removesuffix('::native')}::{kernel.function}"
    item: Entry = {"arg_meta": arg_meta or None, "kernel_name": name}
    if "device" in entry:
        item["device"] = kernel.device.name
    return item | ({"signature": kernel.signature.value} if kernel.signature else {})


def _add_alias(entry: Entry, key: str, letter: str, value: object) -> str:
    aliases = entry[key] if isinstance(entry.get(key), dict) else {}
    name = next(f"{letter}{n}" for n in count(len(aliases)) if f"{letter}{n}" not in aliases)
    entry[key] = aliases | {name: value}
    return name
