"""Where a call's tensors lie, and so where its kernel runs."""

from __future__ import annotations

from enum import IntEnum
from typing import TypeAlias


class Device(IntEnum):
    """The numbers are ExecuTorch's and PyTorch's."""

    CPU = 0
    CUDA = 1


# The devices that a registry is built for, in order of preference.
Devices: TypeAlias = tuple[Device, ...]

CPU_ONLY: Devices = (Device.CPU,)
ALL_DEVICES: Devices = tuple(Device)

DEVICE_NAMES = {name: device for device in Device for name in (device.name, device.name.lower())}
