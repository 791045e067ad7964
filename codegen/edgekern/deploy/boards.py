"""What is particular to firmware: whether it fits, how QEMU starts it, and why it stopped."""

from __future__ import annotations

import struct

from edgekern.errors import Diagnostic, EdgekernError, Location
from edgekern.graph.target import Target

# One instruction takes a nanosecond of the board's time.
QEMU_FLAGS = (
    *("-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none"),
    *("-semihosting", "-icount", "shift=0", "-kernel"),
)

# By the bit of the Cortex-M's configurable fault status register.
_ARM_FAULTS = {
    0: "a jump to memory that may not be executed",
    1: "an access to protected memory",
    8: "a jump to an address without memory",
    9: "an access to an address without memory",
    10: "a write to an address without memory",
    12: "a stack outside memory",
    16: "an undefined instruction, or a trap",
    17: "a jump that leaves Thumb state",
    19: "an instruction of a coprocessor that is off",
    24: "an unaligned access",
    25: "a division by zero",
}
# By mcause.
_RISCV_FAULTS = {
    1: "a jump to an address without memory",
    2: "an illegal instruction",
    3: "a trap",
    4: "an unaligned load",
    5: "a load from an address without memory",
    6: "an unaligned store",
    7: "a store to an address without memory",
}


def require_room(model: str, target: Target, flash: dict[str, int], ram: dict[str, int]) -> None:
    """Each memory's needs are given by what they are for."""
    if (board := target.board) is None:
        return
    faults = [
        Diagnostic(
            f"it needs {sum(needs.values()):,} bytes of {memory}, but {target.name} has {size:,}",
            Location(model),
            ", ".join(f"{count:,} for {what}" for what, count in needs.items() if count)
            + f"\nif your board has more, give its '{key}' in a target file",
        )
        for memory, key, needs, size in (
            ("flash", "flash_bytes", flash, board.flash_bytes),
            ("RAM", "ram_bytes", ram, board.ram_bytes),
        )
        if sum(needs.values()) > size
    ]
    if faults:
        raise EdgekernError(faults)


def describe_fault(target: Target, record: bytes) -> tuple[str, int]:
    """What happened, and the address of the instruction."""
    cause, address, detail = struct.unpack("<3I", record)
    if target.processor != "arm":
        return _RISCV_FAULTS.get(cause, f"exception {cause}"), address
    causes = [text for bit, text in _ARM_FAULTS.items() if detail >> bit & 1]
    # A Cortex-M0 does not say which it was.
    unknown = "a hard fault: an unaligned access, a wrong address or an undefined instruction"
    return " and ".join(causes) or (unknown if cause == 3 else f"exception {cause}"), address
