"""The report of a model that streams, and a profile's part in its estimates."""

import re

import pytest
import torch
from torch import nn

from edgekern.deploy.report import report_page
from edgekern.graph.matmul import Matmul
from edgekern.graph.streaming.estimates import Estimates, step_key
from edgekern.graph.streaming.nodes import Start
from support.browser import Page
from support.compiled import compiled
from support.recorded import record_program

SETTINGS = "memory_budget=96k", "transfer_rate=4GiB"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    torch.manual_seed(0)
    module = nn.Sequential(*(m for _ in range(4) for m in (nn.Linear(96, 96), nn.ReLU())))
    methods = {"forward": (module, (torch.randn(32, 96),)), "bare": (torch.relu, (torch.ones(3),))}
    return record_program(tmp_path_factory.mktemp("timeline") / "m.pte", methods)


def test_the_timeline_shows_each_transfer_before_and_after(path):
    model = compiled(path, "generic", *SETTINGS)
    streamed, text = model.streamed, report_page(model, None)
    page, starts = Page(text), [node for node in model.model.nodes() if isinstance(node, Start)]
    before, after = re.findall(r'<figure class="timeline">.*?</figure>', text, re.DOTALL)
    assert before.count('class="stall"') == len(starts) > after.count('class="stall"')
    assert before.count('class="transfer"') == after.count('class="transfer"') == len(starts)
    exposed = re.search(r"Exposed before(\S+) µs\s+Exposed after(\S+)", page.text)
    assert float(exposed[1]) == pytest.approx(1e6 * streamed.exposed_before, rel=0.01)
    assert float(exposed[2]) == pytest.approx(1e6 * streamed.exposed_after, rel=0.01)
    assert streamed.exposed_after < streamed.exposed_before / 2
    rows = [row for row in page.rows if "stopped by" in row[-1]]
    assert [row[:2] for row in rows] == [[s.output.name, f"{s.output.nbytes:,}"] for s in starts]
    assert sum("streamed" in row[3] for row in page.rows if len(row) == 5) == len(starts)


def test_a_model_that_fits_has_no_timeline(path):
    page = Page(report_page(compiled(path, "generic", "memory_budget=1MiB"), None))
    assert "Resident weights" in page.text
    assert "Timeline" not in page.text


def test_tiles_share_the_measured_time_of_their_layer(path):
    whole, tiled = compiled(path, "generic"), compiled(path, "generic", *SETTINGS)
    measured = {step_key(node): 1.0 for node in whole.model.nodes()}
    estimates = Estimates(tiled.job.target, tiled.job.options, measured, whole.model)
    tiles = [node for node in tiled.model.nodes() if isinstance(node, Matmul)]
    assert len(tiles) > 4
    assert sum(map(estimates.step, tiles)) == pytest.approx(4, rel=0.5)
