import edgekern
import edgekern.language as tl


@edgekern.jit
def addcmul(x, a, b, value):
    return x + value * a * b


@edgekern.jit
def step(x, size, style, offset):
    tl.device_assert(size != 0, "the size is 0")
    times = 3 if style is None else 1 if style == "near" else 2
    return x / size * times + offset


@edgekern.jit
def where(condition, x, y):
    return tl.where(condition, x, y)


@edgekern.jit
def clamp(x, low, high):
    if low is not None:
        x = tl.where(x < low, low, x)
    if high is not None:
        x = tl.where(x > high, high, x)
    return x
