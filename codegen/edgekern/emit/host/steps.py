"""One case of a launcher, as the parameters and the body of a C++ function."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from edgekern.emit import names
from edgekern.emit.host.expressions import TYPES, expression
from edgekern.emit.host.programs import Programs, ProgramView, message_literal
from edgekern.errors import CompilationError, Diagnostic
from edgekern.host import ir
from edgekern.host.builder import negate
from edgekern.model import Device

# What the steps mention unqualified, beside the names that names.Scope always avoids.
_MENTIONED = ("gpu", "int32_t", "program")
# A program's result, and its first parameter.
_SIGNATURES = {
    Device.CPU: ("tile::Fault", "const tile::Program&"),
    Device.CUDA: ("gpu::Outcome", "const gpu::Launch&"),
}


class CaseWriter:
    """The programs are parameters, so cases that differ only in their dtypes get the same text."""

    def __init__(self, case: ir.Case, programs: Programs) -> None:
        self._case = case
        self._programs = programs
        # In the order of the function's last parameters.
        self.used: list[ProgramView] = []
        self._copied_on_device: set[ir.Tensor] = set()
        self._scope = names.Scope()
        self._names: dict[ir.Variable, str] = {}
        self._numbers = itertools.count(1)
        for name in _MENTIONED:
            self._scope.claim(name)
        launches = (step for step in ir.walk(case.steps) if isinstance(step, ir.Launch))
        passed = (a for launch in launches for a in launch.arguments if isinstance(a, ir.Tensor))
        self._launched_tensors = list(dict.fromkeys(passed))

    def function(self) -> tuple[tuple[tuple[str, str], ...], str]:
        parameters = tuple(
            (f"[[maybe_unused]] {TYPES[variable.kind]}", self._name(variable))
            for variable in self._case.parameters.values()
        )
        body = "\n".join(self._block(self._case.steps))
        if self._copied_on_device:
            body = f"  gpu::Copies<{len(self._copied_on_device)}> Copies(context);\n{body}"
        for index, view in enumerate(self.used):
            result, first = _SIGNATURES[view.device]
            types = ", ".join([first, *view.kernel.parameter_types])
            parameters += (("const tile::Kernel&", f"Kernel{index}"),)
            parameters += ((f"::std::add_pointer_t<{result}({types})>", f"Run{index}"),)
        return (("[[maybe_unused]] KernelContext&", "context"), *parameters), body

    def _name(self, variable: ir.Variable) -> str:
        if variable not in self._names:
            name = re.sub(r"\W", "", variable.name, flags=re.ASCII).strip("_0123456789")
            if not name or any(name == other.name for other in self._names):
                name = f"{name or 'value'}_{next(self._numbers)}"
            self._names[variable] = self._scope.claim(name)
        return self._names[variable]

    def _text(self, value: ir.Expression | ir.Tensor) -> str:
        return expression(value.variable if isinstance(value, ir.Tensor) else value, self._name)

    def _block(self, steps: list[ir.Step]) -> Iterator[str]:
        return (f"  {line}" for step in steps for line in self._step(step))

    def _step(self, step: ir.Step) -> Iterator[str]:
        match step:
            case ir.Let(variable, value):
                declared = f"{TYPES[variable.kind]} {self._name(variable)}"
                yield f"[[maybe_unused]] const {declared} = {self._text(value)};"
            case ir.Assign(variable, value):
                yield f"{self._name(variable)} = {self._text(value)};"
            case ir.Check(condition, message, location):
                failure = _failure(message_literal(message, location))
                if isinstance(condition, ir.Literal):
                    yield failure
                else:
                    yield from (f"if ({self._text(negate(condition))})", f"  {failure}")
            case ir.Resize(tensor, shape, location):
                name = tensor.variable.name
                message = message_literal(f"'{name}' cannot take the shape of the result", location)
                yield f"if (!tile::resize(context, {self._text(tensor)}, {self._text(shape)},"
                yield f"                  {message})) return;"
            case ir.If():
                yield from self._if(step)
            case ir.Launch():
                yield from self._launch(step)

    def _if(self, step: ir.If) -> Iterator[str]:
        for result in step.results:
            yield f"[[maybe_unused]] {TYPES[result.kind]} {self._name(result)};"
        yield f"if ({self._text(step.condition)}) {{"
        yield from self._block(step.then)
        if step.otherwise:
            yield "} else {"
            yield from self._block(step.otherwise)
        yield "}"

    def _launch(self, step: ir.Launch) -> Iterator[str]:
        view = self._programs.view(step.program)
        yield f"// {names.origin(step.location)}"
        yield from self._keep_apart(step, view)
        grid = ", ".join(f"static_cast<int32_t>({self._text(size)})" for size in step.grid)
        arguments = [
            f"tile::address_of({self._text(a)})"
            if isinstance(a, ir.Tensor)
            else self._cast(a, type_)
            for a, type_ in zip(step.arguments, view.kernel.parameter_types, strict=True)
        ]
        yield from self._run(view, grid, arguments)

    def _keep_apart(self, step: ir.Launch, view: ProgramView) -> Iterator[str]:
        """A later launch may read any input, so each is saved before the first write to it."""
        passed = (step.arguments[position] for position in sorted(view.kernel.written))
        written = list(dict.fromkeys(a for a in passed if isinstance(a, ir.Tensor)))
        for index, output in enumerate(written):
            name = output.variable.name
            if not output.is_output:
                message = f"{step.program.name} writes to '{name}', which is an input"
                hint = "a schema marks what is written, as in Tensor(a!)"
                raise CompilationError(Diagnostic(message, step.location, hint))
            for other in (t for t in self._launched_tensors if t not in written[: index + 1]):
                pair = f"{self._text(other)}, {self._text(output)}"
                if other.is_output:
                    message = f"the outputs '{name}' and '{other.variable.name}' overlap"
                    yield f"if (tile::overlap({pair}))"
                    yield f"  {_failure(message_literal(message, step.location))}"
                elif view.device is Device.CUDA:
                    self._copied_on_device.add(other)
                    yield f"if (!Copies.keep_apart({pair})) return;"
                else:
                    yield f"if (!tile::keep_apart(context, {pair})) return;"

    def _cast(self, value: ir.Expression, type_: str) -> str:
        return f"static_cast<{type_}>({self._text(value)})"

    def _run(self, view: ProgramView, grid: str, arguments: list[str]) -> Iterator[str]:
        if view not in self.used:
            self.used.append(view)
        number = self.used.index(view)
        launch, program = "tile::launch", _SIGNATURES[view.device][1]
        if view.device is Device.CUDA:
            launch = "gpu::launch_on_stream"
        yield f"if (!{launch}(context, Kernel{number}, {{{grid}}},"
        yield f"    [&]({program} program) {{"
        yield f"      return Run{number}(program{',' if arguments else ');'}"
        for index, argument in enumerate(arguments, 1):
            yield f"                  {argument}{',' if index < len(arguments) else ');'}"
        yield "    })) return;"


def _failure(message: str) -> str:
    return f"return tile::refuse(context, {message});"
