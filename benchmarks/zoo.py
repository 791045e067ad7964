"""Exports the benchmark models, with inputs, expected outputs and the peers' files.

Needs torch==2.13.0, executorch==1.5.1, onnx, onnxscript and, for minilm, transformers.
For each model it writes NAME.pte (not delegated), NAME.xnnpack.pte, NAME.onnx (float models),
NAME.inputs.npz and NAME.expected.npz (arr_0, arr_1, ... in call order, from eager PyTorch).
NAME_half is a float model in half precision, and has no peers' files. What it is expected to give
is computed in float32, from its rounded weights and inputs.
"""

import argparse
import copy
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

Example = tuple[nn.Module, tuple[torch.Tensor, ...]]


def conv(cin, cout, kernel, stride=1, groups=1, act=nn.ReLU, padding=None):
    padding = kernel // 2 if padding is None else padding
    layer = nn.Conv2d(cin, cout, kernel, stride, padding, groups=groups, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(cout), *([act()] if act else []))


def classifier(channels, classes):
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes))


class Residual(nn.Module):
    def __init__(self, body, shortcut=None, act=None):
        super().__init__()
        self.body, self.shortcut, self.act = body, shortcut or nn.Identity(), act or nn.Identity()

    def forward(self, x):
        return self.act(self.body(x) + self.shortcut(x))


def basic_block(cin, cout, stride):
    body = nn.Sequential(conv(cin, cout, 3, stride), conv(cout, cout, 3, act=None))
    shortcut = conv(cin, cout, 1, stride, act=None) if cin != cout else None
    return Residual(body, shortcut, nn.ReLU())


def dscnn() -> Example:
    """MLPerf Tiny keyword spotting."""
    layers = [conv(1, 64, (10, 4), 2, padding=(5, 1))]
    for _ in range(4):
        layers += [conv(64, 64, 3, groups=64), conv(64, 64, 1)]
    layers += [nn.AvgPool2d((25, 5)), nn.Flatten(), nn.Linear(64, 12), nn.Softmax(-1)]
    return nn.Sequential(*layers), (torch.randn(1, 1, 49, 10),)


def mobilenet_v1() -> Example:
    """MLPerf Tiny visual wake words."""
    stages = [
        (16, 1),
        (32, 2),
        (32, 1),
        (64, 2),
        (64, 1),
        (128, 2),
        *[(128, 1)] * 5,
        (256, 2),
        (256, 1),
    ]
    layers, cin = [conv(3, 8, 3, 2)], 8
    for cout, stride in stages:
        layers += [conv(cin, cin, 3, stride, groups=cin), conv(cin, cout, 1)]
        cin = cout
    return nn.Sequential(*layers, classifier(cin, 2), nn.Softmax(-1)), (torch.randn(1, 3, 96, 96),)


def resnet8() -> Example:
    """MLPerf Tiny image classification."""
    blocks = [basic_block(16, 16, 1), basic_block(16, 32, 2), basic_block(32, 64, 2)]
    model = nn.Sequential(conv(3, 16, 3), *blocks, classifier(64, 10), nn.Softmax(-1))
    return model, (torch.randn(1, 3, 32, 32),)


def autoencoder() -> Example:
    """MLPerf Tiny anomaly detection."""
    widths, layers = [640, 128, 128, 128, 128, 8, 128, 128, 128, 128], []
    for cin, cout in pairwise(widths):
        layers += [nn.Linear(cin, cout), nn.BatchNorm1d(cout), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(128, 640)), (torch.randn(1, 640),)


def mobilenet_v2() -> Example:
    stages = [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    layers, cin = [conv(3, 32, 3, 2, act=nn.ReLU6)], 32
    for expansion, cout, repeats, first_stride in stages:
        for stride in [first_stride] + [1] * (repeats - 1):
            wide = cin * expansion
            expand = [conv(cin, wide, 1, act=nn.ReLU6)] if expansion > 1 else []
            body = nn.Sequential(
                *expand, conv(wide, wide, 3, stride, wide, nn.ReLU6), conv(wide, cout, 1, act=None)
            )
            layers.append(Residual(body) if stride == 1 and cin == cout else body)
            cin = cout
    model = nn.Sequential(*layers, conv(cin, 1280, 1, act=nn.ReLU6), classifier(1280, 1000))
    return model, (torch.randn(1, 3, 224, 224),)


def resnet18() -> Example:
    layers, cin = [conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for cout, stride in [(64, 1), (128, 2), (256, 2), (512, 2)]:
        layers += [basic_block(cin, cout, stride), basic_block(cout, cout, 1)]
        cin = cout
    return nn.Sequential(*layers, classifier(512, 1000)), (torch.randn(1, 3, 224, 224),)


class Encoder(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state


def minilm(trained: bool = True) -> Example:
    """128 tokens, of which the last 28 are padding. Only the trained weights need a download."""
    from transformers import AutoModel, BertConfig

    if trained:
        model = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    else:
        sizes = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
        model = AutoModel.from_config(BertConfig(**sizes))
    mask = (torch.arange(128) < 100).long()[None]
    return Encoder(model), (torch.randint(1000, 20000, (1, 128)), mask)


class DecoderBlock(nn.Module):
    def __init__(self, width=256, head=32, kv_heads=2, hidden=688):
        super().__init__()
        self.head = head
        self.norm1, self.norm2 = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.q, self.o = (nn.Linear(width, width, bias=False) for _ in "qo")
        self.k, self.v = (nn.Linear(width, kv_heads * head, bias=False) for _ in "kv")
        self.gate, self.up = (nn.Linear(width, hidden, bias=False) for _ in "gu")
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x, cos, sin):
        def rope(t):
            low, high = t.chunk(2, -1)
            return t * cos + torch.cat((-high, low), -1) * sin

        y = self.norm1(x)
        q, k, v = (
            f(y).unflatten(-1, (-1, self.head)).transpose(1, 2) for f in (self.q, self.k, self.v)
        )
        attended = F.scaled_dot_product_attention(
            rope(q), rope(k), v, is_causal=True, enable_gqa=True
        )
        x = x + self.o(attended.transpose(1, 2).flatten(2))
        y = self.norm2(x)
        return x + self.down(F.silu(self.gate(y)) * self.up(y))


class Decoder(nn.Module):
    def __init__(self, tokens):
        super().__init__()
        self.embed, self.blocks = (
            nn.Embedding(4096, 256),
            nn.ModuleList(DecoderBlock() for _ in range(4)),
        )
        self.norm, self.logits = nn.RMSNorm(256, 1e-5), nn.Linear(256, 4096, bias=False)
        angles = torch.outer(
            torch.arange(tokens).float(), 1e4 ** (-torch.arange(0, 32, 2) / 32)
        ).repeat(1, 2)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())

    def forward(self, ids):
        x = self.embed(ids)
        for block in self.blocks:
            x = block(x, self.cos, self.sin)
        return self.logits(self.norm(x))


def llama() -> Example:
    """A four-layer Llama-style decoder: RMS norm, RoPE, grouped-query attention, SwiGLU."""
    return Decoder(64), (torch.randint(0, 4096, (1, 64)),)


def calibrated(build: Callable[[], Example]) -> Example:
    """Sets batch-norm statistics from data, so that random weights keep activations alive."""
    torch.manual_seed(0)
    model, inputs = build()
    norms = [m for m in model.modules() if isinstance(m, (nn.BatchNorm1d, nn.BatchNorm2d))]
    for norm in norms:
        norm.momentum = 1.0
    if norms:
        with torch.no_grad():
            model.train()(
                torch.randn(32 if inputs[0].numel() < 50_000 else 4, *inputs[0].shape[1:])
            )
    return model.eval(), inputs


def channels_last(example: Example) -> Example:
    model, (x,) = example
    return model.to(memory_format=torch.channels_last), (x.to(memory_format=torch.channels_last),)


def converted(example: Example, dtype: torch.dtype) -> Example:
    model, inputs = example
    inputs = tuple(x.to(dtype) if x.is_floating_point() else x for x in inputs)
    return copy.deepcopy(model).to(dtype), inputs


def int8(example: Example) -> Example:
    """Post-training PT2E quantization: per-channel weights, per-tensor activations."""
    # The second import defines the quantized out variants, and links against the first.
    import executorch.extension.pybindings.portable_lib
    import executorch.kernels.quantized  # noqa: F401
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xq
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    model, inputs = example
    for i in range(len(model) - 1):
        if isinstance(model[i], nn.Linear) and isinstance(model[i + 1], nn.BatchNorm1d):
            model[i], model[i + 1] = (
                nn.utils.fuse_linear_bn_eval(model[i], model[i + 1]),
                nn.Identity(),
            )
    quantizer = xq.XNNPACKQuantizer().set_global(
        xq.get_symmetric_quantization_config(is_per_channel=True)
    )
    observed = prepare_pt2e(torch.export.export(model, inputs).module(), quantizer)
    for _ in range(16):
        observed(torch.randn_like(inputs[0]))
    return convert_pt2e(observed), inputs


TINY = [dscnn, mobilenet_v1, resnet8, autoencoder]
FLOAT = [*TINY, mobilenet_v2, resnet18, minilm, llama]
MODELS: dict[str, Callable[[], Example]] = {
    **{f.__name__: lambda f=f: calibrated(f) for f in FLOAT},
    **{f"{f.__name__}_half": lambda f=f: converted(calibrated(f), torch.half) for f in FLOAT},
    **{f"{f.__name__}_int8": lambda f=f: int8(calibrated(f)) for f in TINY},
    "mobilenet_v2_channels_last": lambda: channels_last(calibrated(mobilenet_v2)),
}


def export(name: str, example: Example, out: Path, peers: bool = True) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge, to_edge_transform_and_lower

    model, inputs = example
    is_half = name.endswith("half")
    reference, arguments = converted(example, torch.float) if is_half else example
    with torch.no_grad():
        expected = torch.utils._pytree.tree_leaves(reference(*arguments))
    np.savez(out / f"{name}.inputs.npz", *(x.contiguous().numpy() for x in inputs))
    np.savez(out / f"{name}.expected.npz", *(y.contiguous().numpy() for y in expected))
    program = to_edge(torch.export.export(model, inputs))
    (out / f"{name}.pte").write_bytes(program.to_executorch().buffer)
    # The XNNPACK lowering rejects channels-last weights.
    if not peers or is_half or name.endswith("channels_last"):
        return
    program = to_edge_transform_and_lower(
        torch.export.export(model, inputs), partitioner=[XnnpackPartitioner()]
    )
    (out / f"{name}.xnnpack.pte").write_bytes(program.to_executorch().buffer)
    if not name.endswith("int8"):
        torch.onnx.export(model, inputs, out / f"{name}.onnx", external_data=False, verbose=False)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(MODELS)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MODELS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or MODELS:
        export(name, MODELS[name](), arguments.folder)
        print("wrote", name, flush=True)


if __name__ == "__main__":
    main()
