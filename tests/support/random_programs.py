"""Writes seeded random kernels.

Each program of the grid has its own region of each buffer, and one store never has two lanes with
one address. Otherwise, stores overlap loads and other stores at will.
"""

import numpy as np

from support.random_expressions import FLOATS, HELPERS, INTEGERS, Expressions, Name
from support.triton_oracle import kernel_source

PROGRAMS = 2
# A pointer starts in the middle of its region, and cannot get this far from there.
REACH = 1 << 13
_SLOT = 1024


class Writer(Expressions):
    def __init__(self, seed):
        super().__init__(seed)
        self.lines, self.depth, self.serial = [], 0, 0

    def fresh(self, prefix):
        self.serial += 1
        return f"{prefix}{self.serial}"

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    def define(self):
        name = Name(self.fresh("v"), self.one(*self.dtypes), self.one(*self.shapes))
        self.line(f"{name.text} = {self.value(name.dtype, name.shape, self.one(1, 1, 2))}")
        self.variables.append(name)

    def assign(self):
        name = self.one(*self.variables)
        twins = [
            each for each in self.variables if (each.dtype, each.shape) == (name.dtype, name.shape)
        ]
        twin = self.one(*twins)
        if twin != name and self.chance(0.5):
            self.line(f"{name.text}, {twin.text} = {twin.text}, {name.text}")
        elif name.dtype in INTEGERS and self.chance(0.6):
            symbol = self.one("+", "+", "^", "*")
            self.line(f"{name.text} {symbol}= {self.operand(name.dtype, name.shape, 1)}")
        elif name.dtype in FLOATS and self.chance(0.6):
            self.line(
                f"{name.text} = tame({name.text} + {self.operand(name.dtype, name.shape, 1)})"
            )
        else:
            self.line(f"{name.text} = {self.value(name.dtype, name.shape, self.one(0, 1, 2))}")

    def point(self):
        if self.pointers and (self.depth or self.chance(0.3)):
            self.line(f"{self.one(*self.pointers).text} += {self.one('1', 'k', '-2', '16')}")
            return
        buffer, shape = self.one(*self.buffers), self.one(*self.shapes)
        pointer = Name(self.fresh("at"), self.buffers[buffer], shape)
        self.line(f"{pointer.text} = {buffer} + {self.offsets(shape, distinct=True)}")
        self.pointers.append(pointer)

    def store(self):
        shape = self.one(*self.shapes)
        address, dtype = self.address(shape, distinct=True)
        mask = f", mask={self.mask(shape)}" if self.chance(0.75) else ""
        value = self.operand(dtype, shape, self.one(0, 1, 1, 2))
        if dtype == "float32" and self.chance(0.4):
            value = f"tame(tl.load({address} + {self.one(0, 0, 1, -1)}) + {value})"
        is_atomic = dtype in ("int32", "uint32", "int64") and self.chance(0.2)
        self.line(f"tl.{'atomic_add' if is_atomic else 'store'}({address}, {value}{mask})")

    def block(self, head, *first_lines, counters=()):
        outer = self.variables, self.pointers, self.counters
        self.variables, self.pointers = list(self.variables), list(self.pointers)
        self.counters = [*self.counters, *counters]
        self.line(head)
        self.depth += 1
        for text in first_lines:
            self.line(text)
        self.statements(self.random.randint(1, 3))
        self.depth -= 1
        self.variables, self.pointers, self.counters = outer

    def branch(self):
        self.block(f"if {self.one(self.mask(()), self.value('int1', (), 1))}:")
        if self.chance(0.5):
            self.block("else:")

    def leave(self):
        """The first program always runs to the end."""
        self.line(f"if (pid > 0) & {self.mask(())}:")
        self.line("    return")

    def loop(self):
        counter = self.fresh("j")
        if self.chance(0.25):
            self.line(f"{counter} = pid")
            self.block(f"while {counter} < k:", f"{counter} += 1", counters=[counter])
            return
        bounds = self.one("k", "pid", "k, -1, -1", "0, n, n // 2 + 1", "pid, 3", "k, pid, -2")
        # The interpreter's index is a Python integer, until it is assigned.
        self.block(f"for _ in range({bounds}):", f"{counter} = _", counters=[counter])

    def statements(self, count):
        for _ in range(count):
            kinds = [self.define, self.assign, self.assign, self.store, self.store, self.point]
            kinds += [self.leave] if self.depth and not self.counters else []
            self.one(*kinds, *([self.branch, self.loop] if self.depth < 2 else []))()

    def kernel(self, length):
        self.line("pid = tl.program_id(0)")
        for buffer in self.buffers:
            self.line(f"{buffer} += (2 * pid + 1) * {REACH}")
        for _ in range(3):
            self.define()
        self.point()
        self.statements(length)
        for slot, name in enumerate(self.variables):
            lanes = f"tl.arange(0, {int(np.prod(name.shape))}).reshape({name.shape})"
            where = f"out + ({slot * PROGRAMS} + pid) * {_SLOT} + {lanes if name.shape else 0}"
            self.line(f"tl.store({where}, {name.text})")
        parameters = ", ".join([*self.buffers, "out", "m", "n", "k", "one", "pitch"])
        return kernel_source(parameters, "\n".join(self.lines), HELPERS)

    def arguments(self):
        numbers = np.random.default_rng(self.random.getrandbits(32))
        arrays = []
        for dtype in self.buffers.values():
            low, high = (0, 2) if dtype == "int1" else (-15, 16) if dtype in FLOATS else (-300, 300)
            array = numbers.integers(low, high, 2 * REACH * PROGRAMS)
            arrays.append(array.astype("bool" if dtype == "int1" else dtype))
        if self.chance(0.3):
            arrays[-1] = arrays[0]
        out = np.zeros(len(self.variables) * PROGRAMS * _SLOT, np.int64)
        sizes = self.random.randint(1, self.rows), self.random.randint(1, self.columns + 2)
        return [*arrays, out, *sizes, self.random.randint(2, 3), 1, 197]


def random_program(seed, length=8):
    """The text of a file with `kernel`, and arguments for it."""
    writer = Writer(seed)
    return writer.kernel(length), writer.arguments()
