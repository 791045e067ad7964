"""Turns the flags that commands share into a Request."""

from __future__ import annotations

import argparse
from collections.abc import Iterable

from edgekern._plan import Request, is_library_name
from edgekern.model._device import DEVICE_NAMES


def request_from(arguments: argparse.Namespace) -> Request:
    given = vars(arguments)
    provided: list[str] = given.get("provided") or []
    return Request(
        libraries=tuple(arguments.libraries),
        models=tuple(given.get("model") or ()),
        ops=None if given.get("ops") is None else _names(arguments.ops),
        selections=tuple(given.get("selection") or ()),
        provided=(
            *filter(is_library_name, provided),
            *_names(text for text in provided if not is_library_name(text)),
        ),
        aten_yaml_path=arguments.aten_yaml_path,
        aten_from_torch=arguments.aten_from_torch,
        devices=arguments.devices and tuple(map(DEVICE_NAMES.__getitem__, arguments.devices)),
    )


def _names(lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for text in lists for name in text.replace(",", " ").split())
