"""Records an operator's cases, and holds its declaration to what PyTorch allows."""

import collections
import os
import warnings
import zlib

import torch

from operator_suite import case_file, declared, differences, opinfo, samples, tolerance, variations
from operator_suite.calls import (
    PYTORCH_ERRORS,
    REAL,
    REFERENCES,
    Either,
    Target,
    Unspecified,
    map_tensors,
    scalar_type,
    tensors_in,
)
from operator_suite.case_file import Outcome, Role, Slot

RUNS = int(os.environ.get("EDGEKERN_FUZZ_RUNS", "200"))
# An operator with fewer calls that have an answer is not tested enough.
FEWEST_ANSWERS = 20
_LARGEST_RESULT = 400_000
_REAL = {scalar_type(dtype) for dtype in REAL}


def _overwhelms_pytorch(call):
    if call.target.base == "arange":
        span = abs(call["end"] - call.arguments.get("start", 0))
        return span > abs(call.arguments.get("step", 1)) * _LARGEST_RESULT
    return call.target.name.endswith(".no_stats_out") and not call["training"]


def _answer(call):
    """PyTorch's results, or else the outcome that we owe."""
    try:
        if differences.covers(call) or _overwhelms_pytorch(call):
            return Outcome.SURVIVES
        try:
            return call.evaluate()
        except RuntimeError as error:
            if "not implemented for" not in str(error):
                raise
            is_narrow = call.dtype in (torch.float16, torch.bfloat16)
            is_narrow &= any(x.dtype == call.dtype for x in call.operands) and not call.out_dtype
            results = tolerance.in_float(call) if is_narrow else None
            return results if results and _is_declared(call, results) else Outcome.SURVIVES
    except PYTORCH_ERRORS:
        return Outcome.REFUSED if call.is_strict else Outcome.SURVIVES


def _plain(result):
    if isinstance(result, list | tuple):
        return [_plain(item) for item in result]
    return result.tensor if isinstance(result, Unspecified | Either) else result


def _dtypes(call, results):
    values = call.arguments | {name: _plain(result) for name, result in results.items()}
    dtypes = {name: {scalar_type(x.dtype) for x in tensors_in(v)} for name, v in values.items()}
    return {name: found for name, found in dtypes.items() if found}


def _is_declared(call, results):
    return declared.accepts(call.target.operator, _dtypes(call, results))


def _inputs(call):
    """The arguments, with a slot for each tensor."""
    values = {
        name: map_tensors(lambda x: Slot(Role.INPUT, x), value)
        for name, value in call.arguments.items()
    }
    for name in call.target.updated:
        values[name] = map_tensors(lambda x: Slot(Role.UPDATED, x), call[name])
    if call.target.base == "as_strided_copy":  # Its strides speak of memory.
        values["self"].order = list(call["self"].dim_order())
    return values


def _agreeing(call, results, precise, is_exact):
    values = _inputs(call)

    def output(result, wide, slot=None):
        if isinstance(result, list | tuple):
            return [output(item, None) for item in result]
        if result is None:  # The call did not ask for this one.
            return Slot(Role.SPARE, call.operands[0].new_empty(0))
        slot = slot or Slot(Role.OUTPUT, _plain(result), call.arguments.get("dim_order"))
        if isinstance(result, Either):
            slot.expected, slot.precise = result.tensor, result.other
        elif not isinstance(result, Unspecified):
            slot.expected = result
            tolerance.allow(slot, call, wide, is_exact)
        return slot

    for name, result in results.items():
        if result is not None or name not in values:
            values[name] = output(result, precise and precise[name], values.get(name))
    return case_file.case(call, Outcome.AGREES, values)


def _rank(call):
    return max([x.dim() for x in call.operands] or [len(call.arguments.get("size", ()))])


def _unanswered(call, outcome, forms):
    """Cases with outputs like those of valid calls, lest it be they that get the call refused."""
    known = forms.get(call.dtype) or next(iter(forms.values()))
    nearest = sorted(known.values(), key=lambda form: abs(form[0] - _rank(call)))
    for _, results in nearest[: 4 if outcome == Outcome.REFUSED else 1]:
        outs = {name: map_tensors(lambda x: Slot(Role.SPARE, x), v) for name, v in results.items()}
        yield case_file.case(call, outcome, outs | _inputs(call))


def _output_forms(answered):
    """For each dtype, results that differ in their ranks or in that of their call."""
    forms = collections.defaultdict(dict)
    for call, results in answered:
        plain = {name: _plain(result) for name, result in results.items()}
        if call.out_dtype is None and not any(result is None for result in plain.values()):
            ranks = tuple(x.dim() for result in plain.values() for x in tensors_in(result))
            forms[call.dtype].setdefault((_rank(call), ranks), (_rank(call), plain))
    return dict(forms)


def _is_owed(call):
    """Whether the call's dtypes must be declared. PyTorch takes some mixtures only by accident."""
    target = call.target
    if call.out_dtype is not None or target.functional is None:
        return False
    if "index" in call.arguments and any(x.numel() == 0 for x in tensors_in(call["index"])):
        return False
    # With nothing to compute or to resize, PyTorch never looks at the dtype.
    sizes = call.arguments.get("output_size") or ()
    if 0 in sizes or any(x.numel() == 0 or list(x.shape[-2:]) == sizes for x in call.operands):
        return False
    promotes = target.is_pointwise or target.base in ("cat", "stack", "copy", "copy_", "fill")
    return promotes or len({tensor.dtype for tensor in call.operands}) <= 1


def _faults(target, answered, undeclared):
    """What is wrong with the declaration, or with the samples."""
    refused = (_dtypes(call, results) for call, results in undeclared if _is_owed(call))
    missing = {
        ", ".join(f"{name}: {'/'.join(sorted(d.name for d in ds))}" for name, ds in dtypes.items())
        for dtypes in refused
        if all(found <= _REAL for found in dtypes.values())
    }
    if missing:
        examples = "; ".join(sorted(missing)[:: 1 + len(missing) // 6])
        yield f"PyTorch allows {len(missing)} sets of dtypes that are not declared, as {examples}"
    first = target.operator.function.func.tensor_arguments[0].name
    tried = set().union(*(_dtypes(call, results).get(first, ()) for call, results in answered))
    if untried := (declared.listed_dtypes(target.operator, first) & _REAL) - tried:
        names = ", ".join(dtype.name for dtype in sorted(untried))
        yield f"`{first}` is declared as {names}, but PyTorch answers no such call"
    if len(answered) < FEWEST_ANSWERS:
        yield f"only {len(answered)} calls have an answer: add some in samples/"


def _is_huge(answer):
    results = [] if isinstance(answer, Outcome) else answer.values()
    return any(x.numel() > _LARGEST_RESULT for result in results for x in tensors_in(result))


def _calls(target):
    """Each call, with PyTorch's results or the outcome that we owe."""
    seed = zlib.crc32(target.name.encode())
    from_opinfo = opinfo.calls(target, RUNS // 2)
    torch.manual_seed(seed)
    calls = [(call, _answer(call)) for call in (*from_opinfo, *samples.calls(target, RUNS // 3))]
    if valid := [call for call, answer in calls if not isinstance(answer, Outcome)]:
        varied = variations.of(valid, samples.Draw(seed), max(1, RUNS // 200))
        answers = ((call, _answer(call)) for call in varied)
        calls += [(call, answer) for call, answer in answers if not _is_huge(answer)]
    return calls


def _record(target, path):
    if target.functional is None and target.name not in REFERENCES:
        path.write_bytes(case_file.header(target))
        return ["PyTorch has no such operator: add a reference in samples/"]
    answered, undeclared, unanswered = [], [], []
    for call, answer in _calls(target):
        if isinstance(answer, Outcome):
            unanswered.append((call, answer))
        else:
            (answered if _is_declared(call, answer) else undeclared).append((call, answer))
    precise = [tolerance.in_double(call) for call, _ in answered]
    in_float = [
        tolerance.rounds(results, wide)
        for (call, results), wide in zip(answered, precise, strict=True)
        if call.out_dtype is None and all(x.dtype == torch.float32 for x in call.operands)
    ]
    is_exact = bool(in_float) and not any(in_float)
    forms = _output_forms(answered)
    with path.open("wb") as file:
        file.write(case_file.header(target))
        for (call, results), wide in zip(answered, precise, strict=True):
            file.write(_agreeing(call, results, wide, is_exact))
        for call, outcome in unanswered if forms else ():
            file.writelines(_unanswered(call, outcome, forms))
    return list(_faults(target, answered, undeclared))


def record(name, path):
    """Writes the operator's cases, and returns the faults that show without running them."""
    samples.load()
    # PyTorch's choice of oneDNN would change which calls it refuses.
    without_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with (
        warnings.catch_warnings(),
        without_onednn,
        opinfo.without_stack_walks(),
        torch.inference_mode(),
    ):
        warnings.simplefilter("ignore")
        return _record(Target(name), path)
