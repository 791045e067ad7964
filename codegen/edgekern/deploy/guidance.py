"""What a profile tells one compilation (docs/tuning.md)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from edgekern._config import Options
from edgekern._report import Report
from edgekern.errors import Location
from edgekern.graph.calls import Call
from edgekern.graph.choices import Choices
from edgekern.graph.graph import Model
from edgekern.graph.target import Target
from edgekern.profiles.records import Subject
from edgekern.profiles.store import open_store
from edgekern.resolve.routes import Binding

if TYPE_CHECKING:
    from edgekern.emit.host.sites import Site


@dataclass(frozen=True)
class Guidance:
    choices: Choices = field(default_factory=Choices)
    step_seconds: Mapping[str, float] = field(default_factory=dict)
    # The profile that it comes from.
    source: Path | None = None
    # The profiles that were looked for, whether or not they exist.
    dependencies: Sequence[Path] = ()

    def sites(self, model: Model, binding: Binding) -> Sequence[Site]:
        """Of a launcher. None unless there may be a configuration to choose."""
        from edgekern.emit.host.sites import sites_of

        if not (self.choices.answers or self.choices.is_surveying):
            return ()
        return sites_of(binding, [n for n in model.nodes() if isinstance(n, Call)], self.choices)

    def report_unused(self, report: Report, target: Target) -> None:
        """Once the model is compiled. Streaming cuts layers up, which then ask other things."""
        if not self.source or target.is_streamed:
            return
        for key, name in self.choices.answers.items():
            question = self.choices.questions.get(key)
            if not question or name not in question.names:
                fault = f"has no alternative '{name}'" if question else "is not in the model"
                message = f"a choice is stale: '{key}' {fault}; it is ignored"
                report.warning(message, Location(str(self.source)), "`edgekern tune` renews it")


def read_guidance(subject: Callable[[], Subject], options: Options, report: Report) -> Guidance:
    """Without a `job_id`, the subject's files are not even read."""
    store = open_store(options, report.add)
    if not store:
        return Guidance()
    found = store.model(subject())
    if not found:
        return Guidance(dependencies=store.read_paths)
    path, record = found
    seconds = {key: nanoseconds / 1e9 for key, nanoseconds in record.step_nanoseconds.items()}
    return Guidance(
        Choices(record.choices, threads=record.threads), seconds, path, store.read_paths
    )
