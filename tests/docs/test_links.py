"""Every link leads somewhere, and the README leads to every page."""

import pytest

from support import manual
from support.tools import ROOT


def destinations(page):
    for link in manual.links(page):
        path, _, anchor = link.partition("#")
        yield link, ((ROOT / page).parent / path).resolve() if path else ROOT / page, anchor


@pytest.mark.parametrize("page", manual.PAGES)
def test_links_and_anchors_exist(page):
    broken = [
        link
        for link, path, anchor in destinations(page)
        if not path.exists() or (anchor and anchor not in manual.anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {
        path / "README.md" if path.is_dir() else path for _, path, _ in destinations("README.md")
    }
    assert [page for page in manual.PAGES if ROOT / page not in linked] == ["README.md"]
