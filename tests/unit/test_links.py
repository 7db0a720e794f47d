"""Each link in the docs, and each mention of a page in the code, leads to a file and to a heading in it."""
import os
import re

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
CODE_FOLDERS = ["bpf", "include", "packaging", "scripts", "tests", "user"]


def anchors(page):
    """As GitHub makes them from headings."""
    text = page.read_text()
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", text, re.M)} | set(re.findall(r'<a id="(.*?)">', text))


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def links_in(page):
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert [link for link in links_in(page) if not leads_somewhere(page, link)] == []


def test_each_page_is_in_an_index():
    listed = {os.path.normpath(index.parent / link.partition("#")[0])
              for index in (PAGES[0], ROOT / "docs/architecture.md") for link in links_in(index)}
    assert {str(page) for page in PAGES[1:]} - listed == set()


def test_the_code_names_only_pages_that_exist():
    """The runbook is installed by itself, so packaged files name it without its folder."""
    mentions = {(str(path.relative_to(ROOT)), link if link.startswith("docs/") else f"docs/{link}")
                for folder in CODE_FOLDERS for path in (ROOT / folder).rglob("*") if path.is_file()
                for link in re.findall(r"(?:\bdocs/[\w/-]+|runbook)\.md(?:#[\w-]+)?",
                                       path.read_text(errors="replace"))}
    assert mentions and [mention for mention in mentions if not leads_somewhere(PAGES[0], mention[1])] == []
