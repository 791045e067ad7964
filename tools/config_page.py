"""Prints docs/options.md, from the options' declarations."""

import inspect
import json

from edgekern._config.kinds import BYTES, plain
from edgekern._config.options import OPTIONS, SECTIONS, Option

_HEAD = """\
# Options

[Configuration](configuration.md) says how to set them. `make config-page` generates this page."""


def _default(option: Option) -> str:
    if text := option.declaration.default_text:
        return text
    value = plain(option.default())
    if option.declaration.kind is BYTES and isinstance(value, int):
        units = (("GiB", 30), ("MiB", 20), ("KiB", 10), ("", 0))
        return next(f"`{value >> bits}{unit}`" for unit, bits in units if value % (1 << bits) == 0)
    return "" if value in (None, "", []) else f"`{json.dumps(value)}`"


def _row(option: Option) -> str:
    effect, wanted = option.declaration.effect, option.declaration.kind.wanted
    if variable := option.forcing_variable:
        effect += f" `{variable}` wins over everything."
    return f"| `{option.name}` | {wanted} | {_default(option)} | {effect} |"


def page() -> str:
    parts = [_HEAD]
    for name, section in SECTIONS.items():
        rows = (_row(option) for option in OPTIONS.values() if option.section == name)
        table = "\n".join(["| Option | Type | Default | Effect |", "|---|---|---|---|", *rows])
        parts += [f"## [{name}]", inspect.getdoc(section) or "", table]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
