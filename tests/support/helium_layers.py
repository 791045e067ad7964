"""Layers that reach the rarer paths of the Helium routines."""

import torch
import torch.nn.functional as F
from torch import nn

from support.dsp_layers import BOUNDED, DSP
from support.quantized_layers import RELU, Codes, Layer, after_quantizing, conv, depthwise, linear

torch.manual_seed(0)

HELIUM = {
    "deep_in_two_chunks": conv((2, 75, 4, 5), 70, 3, 1, 1),
    "copied_by_tiles": conv((2, 16, 5, 8), 8, 3, 1, 1, (2, 1), **RELU),
    "copied_to_the_end": after_quantizing(conv((2, 3, 5, 8), 9, 3)),
    "grouped_dilated": conv((1, 6, 7, 5), 9, 3, 2, 3, 2, groups=3, gives=BOUNDED),
    "point_of_few": conv((1, 2, 4, 5), 11, 1, gain=12),
    "point_of_64": conv((1, 64, 2, 4), 128, 1, **RELU),
    "two_rows": linear((2, 310), 9, after=F.relu6),
    "strips": depthwise((2, 12, 5, 7), 3, 1, 1, **RELU),
    "strips_of_many": depthwise((1, 132, 5, 6), 3, 2, 1),
    "strips_of_four_rows": depthwise((1, 8, 9, 7), (4, 2), 1, 2, (1, 3), gives=BOUNDED, gain=12),
    "strips_skipping": depthwise((1, 4, 11, 9), (2, 4), 2, (2, 0), dilation=2),
    "blocks": depthwise((2, 11, 6, 5), 5, 1, 2, gives=BOUNDED),
    "mean_by_rows": Layer(lambda x: x.mean((2, 3)), (1, 9, 20, 15), gives=Codes(0.002, 5)),
    "average_edges": Layer(nn.AvgPool2d(3, 2, 1, count_include_pad=False), (2, 8, 6, 5)),
    "max_pool": Layer(nn.MaxPool2d(2, 1, 1, 2), (1, 12, 4, 4), takes=[BOUNDED], gives=BOUNDED),
    "add_coarse": Layer(torch.add, (1, 71), (1, 71), gives=Codes(0.5, 3, bounds=(-9, 9))),
    "quantize": DSP["quantize"],
}
