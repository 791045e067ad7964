"""What a profile holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class KernelRecord:
    """What the launches of one Python kernel have found out."""

    name: str
    # Changes with the kernel's source.
    fingerprint: str
    # The arguments that were seen to vary.
    dynamic: frozenset[str] = frozenset()
    # For each situation that `@autotune` met, the name of the fastest configuration.
    configurations: Mapping[str, str] = field(default_factory=dict)

    @property
    def identity(self) -> tuple[str, str]:
        return self.name, self.fingerprint

    def updated(self, later: KernelRecord) -> KernelRecord:
        configurations = {**self.configurations, **later.configurations}
        return KernelRecord(*self.identity, self.dynamic | later.dynamic, configurations)


@dataclass(frozen=True)
class Subject:
    """What was tuned. The names are for people, and the fingerprints decide."""

    model: str
    model_fingerprint: str
    target: str
    target_fingerprint: str
    # Of edgekern's version, and of the options that change which steps there are.
    compiler_fingerprint: str

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.model_fingerprint, self.target_fingerprint, self.compiler_fingerprint


@dataclass(frozen=True)
class ModelRecord:
    """What `edgekern tune` found for one model on one target."""

    subject: Subject
    threads: int
    # The name of an alternative, by the key of each choice whose default lost.
    choices: Mapping[str, str]
    # With those choices. On a board, an instruction takes a nanosecond.
    step_nanoseconds: Mapping[str, int]


@dataclass
class Profile:
    """Each record by its identity."""

    kernels: dict[tuple[str, str], KernelRecord] = field(default_factory=dict)
    models: dict[tuple[str, str, str], ModelRecord] = field(default_factory=dict)

    def add(self, record: KernelRecord | ModelRecord) -> None:
        """What is known of a kernel adds up. A model's tuning replaces the one before."""
        if isinstance(record, ModelRecord):
            self.models[record.subject.identity] = record
        else:
            self.kernels[record.identity] = self.kernels.get(record.identity, record).updated(
                record
            )
