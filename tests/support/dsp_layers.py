"""Layers that reach the rarer paths of the DSP routines."""

import torch
import torch.nn.functional as F
from torch import nn

from support.quantized_layers import AFTER_RELU, PLAIN, RELU, Codes, Layer, conv, depthwise, linear

# As PT2E gives them. Without -128, one multiply can take two channels' weights.
SYMMETRIC = {"span": (-127, 127)}
NEAR_THE_TOP = Codes(0.5, 118, bounds=(110, 127))
BOUNDED = Codes(0.03, 3, bounds=(-100, 90))

torch.manual_seed(0)

DSP = {
    "three_pixels": conv((1, 20, 4, 5), 7, 3, 1, 1, **SYMMETRIC),
    "two_pixels": conv((1, 52, 3, 4), 4, 3, 1, 1, **SYMMETRIC, **RELU),
    "one_pixel": conv((1, 35, 5, 5), 3, 5, 2, 1, **SYMMETRIC),
    "far_apart": linear((3, 5), 2100, **SYMMETRIC),
    "row_in_place": linear((2, 700), 7, **SYMMETRIC),
    "row_of_large_sums": linear((1, 640), 6, span=(120, 127), takes=NEAR_THE_TOP, gain=0.2),
    "slide_long": depthwise((1, 3, 5, 40), 3, 2, 1, gives=BOUNDED),
    "slide_wide_rows": depthwise((1, 130, 3, 20), 3, 1, 1),
    "slide_past_padding": depthwise((2, 2, 4, 9), 3, (1, 4), (4, 5), dilation=(2, 1), gain=12),
    "slide_unpadded": depthwise((1, 5, 4, 3), 3),
    "max_pool_bounded": Layer(nn.MaxPool2d(2), (1, 6, 4, 4), takes=[BOUNDED], gives=BOUNDED),
    "max_pool_clamped": Layer(
        lambda x: F.hardtanh(F.max_pool2d(x, 2), 0, 2), (1, 4, 4, 4), gives=PLAIN
    ),
    "add_unclamped": Layer(torch.add, (1, 23), (1, 23), gives=AFTER_RELU),
    "quantize": Layer(lambda x: x, (13,), takes=[None], gives=Codes(0.5, 3)),
}
