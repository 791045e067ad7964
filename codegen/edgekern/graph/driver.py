"""Runs the passes, with the verifier and a dump after each."""

from __future__ import annotations

from collections.abc import Callable

from edgekern.errors import LoweringException, SubgraphLoweringException
from edgekern.graph.faults import blaming_node
from edgekern.graph.graph import Model
from edgekern.graph.pipeline import PASSES
from edgekern.graph.printer import to_text
from edgekern.graph.setting import Setting
from edgekern.graph.verify import verify

# Not a pass over one graph, but turned off as one is.
MEMORY_REUSE = "reuse_memory"


def optional_passes() -> list[str]:
    return [*dict.fromkeys(p.name for p in PASSES if p.is_optional), MEMORY_REUSE]


def optimise(
    model: Model,
    setting: Setting,
    progress: Callable[[str], None],
    dump: Callable[[str, str], None] | None,
) -> None:
    """`dump` gets the name of each stage, and the text of the graphs after it."""

    def show(stage: str) -> None:
        if dump:
            dump(stage, "\n".join(map(to_text, model.graphs())))

    show("00_import")
    for number, stage in enumerate((p for p in PASSES if p.suits(setting.target)), 1):
        if stage.is_optional and stage.name in setting.disabled:
            continue
        progress(f"running the pass {stage.name}")
        hint = f"--set disabled_passes={stage.name} turns it off" if stage.is_optional else ""
        try:
            for method in model.methods:
                kind = SubgraphLoweringException if len(method.parts) > 1 else LoweringException
                for graph in method.graphs():
                    doing = f"the pass {stage.name} on '{graph.name}'"
                    with blaming_node(kind, doing, model.path, hint):
                        stage.run(graph, setting)
                        verify(graph)
        finally:
            show(f"{number:02}_{stage.name}")
