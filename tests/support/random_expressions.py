"""Writes seeded random expressions whose values are exact, so that any difference is a fault.

Integers wrap freely. Every float is a small whole number, so neither a fused multiply-add nor the
order of a sum can change it.
"""

import random
from dataclasses import dataclass

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float32", "float32", "float64"]
HELPERS = """
@triton.jit
def tame(x):
    return tl.minimum(tl.maximum(x, -15), 15).to(x.dtype)

@triton.jit
def pick(flag, a, b):
    if flag:
        return a
    return b

@triton.jit
def mix(a, b):
    return a ^ b
"""


@dataclass(frozen=True)
class Name:
    text: str
    dtype: str
    shape: tuple


class Expressions:
    def __init__(self, seed):
        self.random = random.Random(seed)
        pick = self.random.choice
        self.rows, self.columns = pick([2, 4, 8, 16]), pick([4, 8, 16, 32, 64])
        self.buffers = {
            "p": "float32",
            "q": pick(INTEGERS),
            "s": pick([*INTEGERS, "float16", "float64", "int1"]),
            "t": "float32",
        }
        self.dtypes = ["float32", "int32", "int1", pick(INTEGERS), pick(FLOATS), self.buffers["q"]]
        self.shapes = [(), (self.rows,), *[(self.columns,), (self.rows, self.columns)] * 2]
        self.variables, self.pointers, self.counters = [], [], []

    def one(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    # Indices, masks and addresses, in the forms that kernels use.

    def scalar(self):
        return self.one("m", "n", "n", "pid", "k", str(self.random.randint(0, 9)), *self.counters)

    def lanes(self, shape, axis):
        row = f"tl.arange(0, {shape[axis]})"
        return row if len(shape) == 1 else row + ("[:, None]", "[None, :]")[axis]

    def index(self, shape):
        lanes = self.lanes(shape, self.random.randrange(len(shape)))
        a, b = self.scalar(), self.scalar()
        return self.one(
            *(
                lanes,
                lanes,
                lanes,
                f"({lanes} + {a})",
                f"({a} + {lanes} - {b})",
                f"({a} - {lanes})",
            ),
            *(f"({lanes} * 2 + {a})", f"({lanes} + {a}).to(tl.int64)", f"({lanes} // 2)"),
            *(f"({lanes} - {a}).to(tl.uint32)", f"({lanes} * 9 + 100).to(tl.int8)"),
            f"({lanes} + 2147483640)",
        )

    def mask(self, shape, depth=2):
        """It broadcasts to the shape."""
        relation = self.one("<", "<", "<", "<=", ">", ">=", "!=", "==")
        kind = self.one("bound", "bound", "bound", "flipped", "joined", "joined", "pair", "data")
        if not shape or self.chance(0.05):
            return f"({self.one('m', 'n', 'pid')} {relation} {self.scalar()})"
        if kind == "joined" and depth:
            first, second = self.mask(shape, depth - 1), self.mask(shape, depth - 1)
            return f"({self.one('', '', '', '~')}{first} {self.one('&', '&', '&', '|')} {second})"
        if kind == "data" and depth:
            return self.value("int1", shape, 1)
        if kind == "flipped":
            return f"({self.one('m', 'n', 'k')} {relation} {self.index(shape)})"
        other = self.index(shape) if kind == "pair" else self.one("n", "m", self.scalar())
        return f"({self.index(shape)} {relation} {other})"

    def offsets(self, shape, *, distinct):
        start = self.one("0", self.scalar(), f"{self.scalar()} * 3")
        if not shape:
            return f"({start})"
        lanes = self.lanes(shape, -1)
        forms = [*[lanes] * 5, f"{lanes} * 2", f"-{lanes}", f"{lanes} * k", f"{lanes} * one"]
        forms += [f"({lanes} + n) % {shape[-1]}", f"{lanes}.to(tl.int64)", f"({lanes} ^ 1)"]
        if not distinct:
            forms += [f"{lanes} // 2", f"{lanes} % n", f"{lanes} * 0", f"({lanes} + m) % n"]
            forms += [f"({self.value('int32', shape, 0)} & 63)"]
        last = self.one(*forms)
        if len(shape) == 1:
            return self.one(f"{start} + {last}", f"({last} + {start})")
        first = self.lanes(shape, 0)
        if self.chance(0.2):
            return f"{start} + {first} + {lanes} * {shape[0]}"
        pitch = self.one("200", "pitch", *([] if distinct else ["n", str(shape[1])]))
        return self.one(f"{start} + {first} * {pitch} + {last}", f"({first} * {pitch} + {last})")

    def address(self, shape, *, distinct):
        """The text, and the dtype that it points to."""
        carried = [pointer for pointer in self.pointers if pointer.shape == shape]
        if carried and self.chance(0.5):
            pointer = self.one(*carried)
            return pointer.text, pointer.dtype
        buffer = self.one(*self.buffers)
        return f"{buffer} + {self.offsets(shape, distinct=distinct)}", self.buffers[buffer]

    # Values. Each has exactly the dtype and the shape asked for.

    def cast(self, text, source, target):
        if source == target:
            return text
        if source in FLOATS and target.startswith("u"):
            text = f"tl.abs({text}.to(tl.int32))"
        if target in FLOATS and source in INTEGERS:
            text = f"({text} % 16)"
        return f"{text}.to(tl.{target})"

    def value(self, dtype, shape, depth):
        known = [name for name in self.variables if name.shape == shape]
        if depth == 0 and known and self.chance(0.75):
            name = self.one(*known)
            return self.cast(name.text, name.dtype, dtype)
        if depth == 0:
            return self.leaf(dtype, shape)
        makers = [self.arithmetic] * 5 + [self.choice, self.converted, self.load, self.load]
        makers += [self.reduction] * 2 if len(shape) < 2 else [self.rearranged, self.product]
        makers += [self.scan] if shape else []
        return self.one(*makers)(dtype, shape, depth - 1)

    def operand(self, dtype, shape, depth):
        """It may need broadcasting."""
        if len(shape) == 2 and self.chance(0.4):
            axis = self.one(0, 1)
            return self.value(dtype, (shape[axis],), depth) + ("[:, None]", "[None, :]")[axis]
        return self.value(dtype, () if self.chance(0.2) else shape, depth)

    def leaf(self, dtype, shape):
        if self.chance(0.6):
            text, source = f"tl.load({self.one('p', 't')}", "float32"
            lanes = (f"{self.lanes(shape, axis)} * {37**axis}" for axis in range(len(shape)))
            return self.cast(" + ".join([text, self.scalar(), *lanes]) + ")", source, dtype)
        if shape and self.chance(0.6):
            return self.cast(
                f"tl.broadcast_to(({self.index(shape)} % 99).to(tl.int32), {shape})", "int32", dtype
            )
        return self.cast(f"tl.full({shape}, {self.scalar()}, tl.int32)", "int32", dtype)

    def load(self, dtype, shape, depth):
        address, source = self.address(shape, distinct=False)
        options = ""
        if self.chance(0.75):
            other = self.operand(source, shape, 0) if self.chance(0.2) else self.one("0", "1", "7")
            options = f", mask={self.mask(shape, min(depth + 1, 2))}, other={other}"
        return self.cast(f"tl.load({address}{options})", source, dtype)

    def converted(self, dtype, shape, depth):
        source = self.one(*self.dtypes)
        return self.cast(self.value(source, shape, depth), source, dtype)

    def arithmetic(self, dtype, shape, depth):
        if dtype == "int1":
            source = self.one(*self.dtypes)
            symbols = ["&", "|", "^"] if source == "int1" else ["<", "<=", "==", "!=", ">", ">="]
            a, b = self.value(source, shape, depth), self.operand(source, shape, depth)
            return f"({a} {self.one(*symbols)} {b})"
        kind = FLOATS if dtype in FLOATS else INTEGERS
        other = self.one(dtype, dtype, *(each for each in self.dtypes if each in kind))
        a, b = self.value(dtype, shape, depth), self.operand(other, shape, depth)
        forms = [f"{a} + {b}", f"{b} - {a}", f"{a} * {b}", f"{a} * 3 + {b}", f"-{a}"]
        forms += [
            f"tl.maximum({a}, {b})",
            f"tl.minimum({b}, {a})",
            f"tl.abs({a}.to(tl.{'float32' if kind is FLOATS else dtype}))",
        ]
        if kind is FLOATS:
            forms += [f"tl.floor({a} / (tl.abs({b}.to(tl.float32)) + 1))", f"{a} % 4"]
            forms += [f"tl.ceil(tl.sqrt(tl.abs({a}.to(tl.float32))))"]
            return f"tame(({self.one(*forms)}).to(tl.{dtype}))"
        small = f"({b} & 7).to(tl.{dtype})"
        forms += [f"{a} & {b}", f"{a} | {b}", f"{a} ^ {b}", f"~{a}", f"{a} << {small}"]
        forms += [f"{a} >> {small}", f"{a} // ({small} + 2)", f"{a} % ({small} + 1)", f"{a} // 3"]
        return f"({self.one(*forms)}).to(tl.{dtype})"

    def choice(self, dtype, shape, depth):
        a, b = self.value(dtype, shape, depth), self.value(dtype, shape, depth)
        if self.chance(0.7):
            return (
                f"tl.where({self.mask(shape)}, {a}, {self.one(b, self.operand(dtype, shape, 0))})"
            )
        flag = self.value("int1", (), 1)
        return self.one(f"({a} if {flag} else {b})", f"pick({flag}, {a}, {b})")

    def summed(self, text, source, dtype):
        """The text has the dtype that `source` is summed in."""
        if source in FLOATS:
            return self.cast(f"tame({text}.to(tl.float32))", "float32", dtype)
        return self.cast(f"{text}.to(tl.int64)", "int64", dtype)

    def summand(self, shape, depth):
        source = self.one(*self.dtypes)
        text = self.value(source, shape, depth)
        return (f"{text}.to(tl.float32)" if source in ("float16", "bfloat16") else text), source

    def reduction(self, dtype, shape, depth):
        both = (self.rows, self.columns)
        choices = [(both, axis) for axis in (0, 1) if (both[1 - axis],) == shape]
        whole, axis = self.one(*choices or [(both, None), (both[:1], 0), (both[1:], 0)])
        text, source = self.summand(whole, depth)
        name = self.one("sum", "sum", "max", "min", "argmax", "argmin", "reduce")
        if name == "reduce":
            text = f"tl.reduce({text}.to(tl.int32), {axis}, mix)"
            return self.cast(text, "int32", dtype)
        if name.startswith("arg") and axis is not None:
            return self.cast(f"tl.{name}({text}, {axis})", "int32", dtype)
        return self.summed(f"tl.{name.removeprefix('arg')}({text}, {axis})", source, dtype)

    def scan(self, dtype, shape, depth):
        text, source = self.summand(shape, depth)
        axis = self.random.randrange(len(shape))
        if self.chance(0.3) and source != "int1" and len(shape) == 1:
            return self.summed(f"tl.sort({text}, descending={self.chance(0.5)})", source, dtype)
        return self.summed(f"tl.cumsum({text}, {axis}, reverse={self.chance(0.3)})", source, dtype)

    def rearranged(self, dtype, shape, depth):
        text, (rows, columns) = self.value(dtype, shape, depth), shape
        halves = f"tl.split({text}.reshape({rows}, {columns // 2}, 2))"
        return self.one(
            f"tl.trans({text}).reshape({shape})",
            f"tl.trans({text}.reshape({columns}, {rows}))",
            f"tl.permute({text}.reshape(2, {rows}, {columns // 2}), 2, 0, 1).reshape({shape})",
            f"tl.join({halves}[1], {halves}[0]).reshape({shape})",
        )

    def product(self, dtype, shape, depth):
        source = self.one("float32", "float32", "float16", "int8")
        a, b, c = (self.value(source, shape, each) for each in (depth, 0, 0))
        square = f"tl.dot({a}, tl.trans({b}))"
        square = f"{square}.to(tl.int8)" if source == "int8" else f"tame({square}).to(tl.{source})"
        start = "" if source == "int8" else self.one("", ", " + self.value("float32", shape, 0))
        return self.summed(f"tl.dot({square}, {c}{start})", source, dtype)
