import edgekern
import edgekern.language as tl


@edgekern.jit
def addcmul(x, a, b, value):
    return x + value * a * b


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
