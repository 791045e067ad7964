"""Loads a local page in Chromium, and reads what the browser made of it."""

import os
import tempfile
from collections import Counter
from html.parser import HTMLParser

from support.tools import require_tool, run

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


class Page(HTMLParser):
    def __init__(self, document):
        super().__init__()
        self.tags, self.text, self.rows = Counter(), "", []
        self._in_cell = False
        self.feed(document)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data


def rendered(path):
    # Chromium refuses to start as root with its sandbox on.
    flags = (*_FLAGS, "--no-sandbox") if os.geteuid() == 0 else _FLAGS
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = require_tool("chromium", "chromium")
        done = run(browser, *flags, f"--user-data-dir={profile}", "--dump-dom", path.as_uri())
    return Page(done.stdout)
