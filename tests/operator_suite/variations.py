"""Derives more calls from valid ones: other dtypes, special values, larger sizes and faults."""

import itertools
import math
from dataclasses import replace

import torch

from operator_suite.calls import FLOATS, OTHERS, REAL, SELECTORS, map_tensors, tensors_in

_SCALARS = (0, 1, -1, 2, 3, -2, 0.5, -0.5, 2.0, -2.5, 100, True, False, math.inf, math.nan)
# Enough elements for a kernel to share among threads.
_MANY = 70_000


def cast(tensor, dtype):
    if tensor.dtype == dtype:
        return tensor
    if dtype.is_complex:
        return torch.complex(tensor.real.double(), torch.randn(tensor.shape).double()).to(dtype)
    tensor = tensor.real
    if dtype == torch.bool:
        return tensor.double() > 0
    if tensor.is_floating_point() and not dtype.is_floating_point:
        tensor = (tensor.double() * 3).nan_to_num(0, 9, -9).clamp(-99, 99).round()
        tensor = tensor if dtype.is_signed else tensor.abs()
    return tensor.to(dtype)


def retyped(call, dtype):
    if not call.operands:
        return call.varied("retyped", dtype=dtype)
    old = call.dtype
    return call.with_operands("retyped", lambda x: cast(x, dtype) if x.dtype == old else x)


def _mixed(call, draw):
    """Each tensor argument in each dtype, beside a first operand of any."""
    for name in (name for name, value in call.arguments.items() if tensors_in(value)):
        for dtype in REAL:
            base = call if name in SELECTORS or draw.flag() else retyped(call, draw.choice(REAL))
            if name in SELECTORS and dtype not in (torch.int64, torch.int32):
                continue
            last = tensors_in(base[name])[-1]
            if name in SELECTORS and last.dtype not in (torch.int64, torch.int32):
                continue
            changed = map_tensors(
                lambda x, d=dtype, y=last: cast(x, d) if x is y else x, base[name]
            )
            yield base.varied("mixed", **{name: changed})


def _specials(dtype, is_extreme):
    if dtype == torch.bool:
        return torch.tensor([False, True])
    if dtype in FLOATS:
        limits = torch.finfo(dtype)
        extremes = [limits.max, limits.min, limits.tiny, limits.tiny / 4, 1e-4, 90, -90, 12345.0]
        values = [math.nan, math.inf, -math.inf, -0.0, 0, 1, -1, 0.5, -1.5, 2, 2.5, -3]
        return torch.tensor(values + extremes * is_extreme, dtype=dtype)
    limits = torch.iinfo(dtype)
    values = [limits.max, limits.min + (not is_extreme), 1, 2, 7, limits.bits, -1, -2, -7]
    return torch.tensor(values + [0] * is_extreme).to(dtype)


def _every_pairing(call, is_extreme):
    """For a pointwise call: each special value meets each other one."""
    values, numbers = _specials(call.dtype, is_extreme), itertools.count()
    grid = values.expand(len(values), -1)
    forms = (grid, grid.T, grid.roll(3, 1))
    selectors = {name: torch.rand(grid.shape) < 0.5 for name in SELECTORS if name in call.arguments}
    paired = call.with_operands("special", lambda x: cast(forms[next(numbers) % 3], x.dtype))
    return replace(paired, arguments=paired.arguments | selectors)


def _sprinkled(call, draw):
    """A few special values in the first operand."""
    first = call.operands[0]
    values, changed = _specials(call.dtype, False)[:4], first.flatten().clone()
    for _ in range(draw.randint(1, 4)):
        changed[draw.randrange(len(changed))] = draw.choice(values)
    return call.with_operands("special", lambda x: changed.view(x.shape) if x is first else x)


def _redrawn(tensor, shape):
    """New values from the same range, which keeps indices and domains valid."""
    values = tensor.flatten()
    if values.numel() == 0:
        return tensor.new_zeros(shape)
    if tensor.dtype in FLOATS:
        values = values.double().nan_to_num(0, 0, 0)
        low, high = sorted(values.aminmax()) if len(values) > 1 else (values[0] / 2, values[0])
        return (torch.rand(shape, dtype=torch.float64) * (high - low) + low).to(tensor.dtype)
    return values[torch.randint(len(values), shape)]


def _enlarged(call, draw, elements):
    """Gives one or two sizes a larger value wherever they stand. PyTorch may well refuse that."""
    tensors = [tensor for value in call.arguments.values() for tensor in tensors_in(value)]
    lists = {
        name: value
        for name, value in call.arguments.items()
        if name in ("size", "normalized_shape") and isinstance(value, list)
    }
    shapes = [*(tensor.shape for tensor in tensors), *lists.values()]
    sizes = sorted({size for shape in shapes for size in shape if size > 1})
    if not sizes:
        return
    chosen = draw.sample(sizes, min(len(sizes), 2 if elements == _MANY else draw.randint(1, 2)))
    broadcast = [max(at) for at in itertools.zip_longest(*map(reversed, shapes), fillvalue=1)]
    room = (
        (elements / abs(math.prod(shape))) ** (1 / count)
        for shape in (*shapes, broadcast)
        if (count := sum(size in chosen for size in shape)) and math.prod(shape)
    )
    factor = min(room, default=0)
    # A result may grow with the square of a size.
    most = _MANY if len(broadcast) == 1 else 600
    new = {size: max(size, min(int(size * factor), most) | 1) for size in chosen}

    def grow(tensor):
        shape = [new.get(size, size) for size in tensor.shape]
        return tensor if shape == list(tensor.shape) else _redrawn(tensor, shape)

    changes = {name: map_tensors(grow, value) for name, value in call.arguments.items()}
    changes |= {name: [new.get(size, size) for size in value] for name, value in lists.items()}
    yield call.varied("enlarged", **changes)


def _faulty(call, draw):
    """A wrong size, dimension or index. These are strict: PyTorch's refusal binds us."""
    for name, value in call.arguments.items():
        if name in ("dim", "dims", "dim0", "dim1", "dimension", "axis") and value is not None:
            wrong = draw.choice([17, -18, 2**40])
            yield call.varied("bad dim", True, **{name: wrong if type(value) is int else [wrong]})
        if not (tensors := [tensor for tensor in tensors_in(value) if tensor.dim()]):
            continue
        victim = draw.choice(tensors)
        shape = list(victim.shape)
        shape[draw.randrange(len(shape))] += 1
        wrongs = {"bad size": _redrawn(victim, shape)}
        if name in ("index", "indices") and victim.dtype == torch.int64 and victim.numel():
            wrongs["bad index"] = wild = victim.contiguous().clone()
            wild.view(-1)[-1] = draw.choice([10**6, -(10**6), 2**32, -(2**62)])
        for how, wrong in wrongs.items():
            changed = map_tensors(lambda x, old=victim, new=wrong: new if x is old else x, value)
            yield call.varied(how, True, **{name: changed})


def _of_pointwise(seeds, dtype, draw):
    call = retyped(draw.choice(seeds), dtype)
    yield from (_every_pairing(call, is_extreme) for is_extreme in (False, True))
    for argument in call.target.inputs:
        if "number" in str(argument.type):
            for value in _SCALARS if dtype == torch.float32 else draw.sample(_SCALARS, 4):
                base = _every_pairing(call, False) if draw.flag() else call
                yield base.varied("scalar", **{argument.name: value})
    if [out.name for out in call.target.outs] == ["out"]:
        yield replace(call.varied("other out"), out_dtype=draw.choice(REAL))


def of(valid, draw, breadth):
    """Variations of calls that PyTorch takes. Their number grows with `breadth`."""
    filled = [c for c in valid if c.dtype in REAL and all(x.numel() for x in c.operands)]
    seeds = [call for call in filled if call.dtype == torch.float32] or filled or valid
    target = seeds[0].target
    # Rank 0 and the like would leave most paths untried.
    seeds = [call for call in seeds if call.operands and call.operands[0].numel() > 3] or seeds
    for _ in range(breadth):
        for dtype in (*REAL, *OTHERS) if seeds[0].operands or target.takes_dtype else ():
            for call in draw.choices(seeds, k=3):
                yield retyped(call, dtype)
            if dtype in REAL:
                for call in draw.choices(seeds, k=2):
                    yield from _enlarged(retyped(call, dtype), draw, draw.choice([300, 2500]))
        for dtype in REAL if seeds[0].operands and filled else ():
            if target.is_pointwise:
                yield from _of_pointwise(seeds, dtype, draw)
            else:
                for call in draw.choices(seeds, k=4 if dtype == torch.float32 else 1):
                    yield _sprinkled(retyped(call, dtype), draw)
        for call in draw.choices(seeds, k=2):
            yield from _mixed(call, draw)
        for call in draw.choices(seeds, k=6):
            yield from _enlarged(call, draw, 3000)
        yield from _enlarged(draw.choice(seeds), draw, _MANY)
        # PyTorch does not check these operators' arguments, and would write out of bounds.
        if "batch_norm" not in target.base and "backward" not in target.base:
            for call in draw.choices(seeds, k=4):
                yield from _faulty(call, draw)
