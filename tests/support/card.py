"""Finds a GPU. It imports only the standard library, so that `make gpu-check` can ask first."""

import ctypes
import functools


@functools.cache
def has_card():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return not driver.cuInit(0) and not driver.cuDeviceGetCount(ctypes.byref(count)) and count.value
