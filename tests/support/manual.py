"""Reads the README, the pages of docs/ and those of the examples."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt

from support.tools import ROOT

PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("README.md", "docs/*.md", "examples/*/README.md")
    for path in sorted(ROOT.glob(pattern))
]


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def file_name(self):
        """A block is a whole file if its first line is a comment with only that file's name."""
        named = re.match(r"(?:#|//|/\*) (\w+\.\w+)(?: \*/)?\n", self.text)
        return named and named[1]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    return [Block(token.info, token.content) for token in _tokens(page) if token.type == "fence"]


def links(page):
    inline = (child for token in _tokens(page) for child in token.children or ())
    return [token.attrs["href"] for token in inline if token.type == "link_open"]


def anchors(page):
    """As GitHub derives them from the headings."""
    seen = Counter()
    for title in re.findall(r"^#+ (.*)", _prose(page), re.MULTILINE):
        name = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def code_words(markdown):
    """The names and flags that stand between backquotes, outside the blocks."""
    spans = re.findall(r"`([^`]+)`", _without_blocks(markdown))
    return {word for span in spans for word in re.findall(r"[\w-]+", span)}


def _prose(page):
    return _without_blocks(text(page))


def _without_blocks(markdown):
    return re.sub(r"(?ms)^```.*?^```", "", markdown)


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(text(page))
