"""What kernels give where Triton's interpreter is no oracle."""

import numpy as np

import edgekern
import edgekern.language as tl


@edgekern.jit
def extremes(x):
    values = tl.load(x + tl.arange(0, 8))
    tl.device_print("largest", tl.argmax(values, 0))
    print("smallest:", *tl.min(values, 0, return_indices=True))
    tl.device_print("bits: ", tl.arange(10, 12).to(tl.uint8), hex=True)
    tl.device_print("done")


def test_printing_and_the_indices_of_extremes_among_nans(capfd):
    extremes[(1,)](np.array([np.nan, 1, 5, np.nan, 2, 0, 3, np.nan], np.float32))
    assert capfd.readouterr().out.splitlines() == [
        "pid (0, 0, 0) idx () largest: 2",
        "pid (0, 0, 0) idx () smallest: (operand 0) 0.000000",
        "pid (0, 0, 0) idx () smallest: (operand 1) 5",
        "pid (0, 0, 0) idx (0) bits: 0x0a",
        "pid (0, 0, 0) idx (1) bits: 0x0b",
        "pid (0, 0, 0) done",
    ]
