"""The manual's links, the source's references to it, and its coverage of the analysis types."""

import re

from harness import TESTS

ROOT = TESTS.parent
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
SOURCE_FOLDERS = "agent", "bench", "packaging", "samples", "src", "tests", "tools", "web/src"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The ids that GitHub gives to a page's headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = first = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        repeat = 0
        while name in found:
            repeat += 1
            name = f"{first}-{repeat}"
        found.add(name)
    return found


def links(page):
    text = re.sub(r"`[^`\n]*`", "code", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


def resolves(origin, link):
    path, _, anchor = link.partition("#")
    target = origin.parent / path if path else origin
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_leads_to_a_file_and_a_heading():
    found = [(page, link) for page in PAGES for link in links(page)]
    assert len(found) > 100
    assert [f"{page.name}: {link}" for page, link in found if not resolves(page, link)] == []


def test_every_page_that_the_source_names_exists():
    files = [ROOT / "dev", ROOT / "meson.build"]
    files += [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]
    found = [
        (path, link.decode())
        for path in files
        if path.is_file() and "__pycache__" not in path.parts
        for link in re.findall(rb"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", path.read_bytes())
    ]
    assert len(found) > 10
    assert [f"{path}: {link}" for path, link in found if not resolves(DOCS, link)] == []


def test_the_index_lists_every_page():
    listed = {(DOCS / link.partition("#")[0]).resolve() for link in links(DOCS / "README.md")}
    assert set(DOCS.rglob("*.md")) - listed == {DOCS / "README.md"}


def test_each_analysis_type_has_a_page_that_names_its_knobs(attune):
    section = attune.run("help", "collect").stdout.split("is one of:\n")[1].split("\n\n")[0]
    types = set(re.findall(r"^  (\S+)", section, re.MULTILINE)) - {"runsa", "runss"}  # in a guide
    assert sorted(types) == sorted(page.stem for page in (DOCS / "analyses").iterdir())
    shared = (DOCS / "command-line.md").read_text()
    for name in types:
        page = (DOCS / "analyses" / f"{name}.md").read_text()
        assert f"attune collect {name}" in page
        assert {"reading-the-result", "knobs", "limits", "how-it-works"} <= anchors(
            DOCS / "analyses" / f"{name}.md"
        )
        knobs = attune.run("help", "collect", name).stdout.split("NAME=VALUE:\n")[1]
        for knob in re.findall(r"^  ([\w-]+)", knobs.split("\n\n")[0], re.MULTILINE):
            assert f"`{knob}" in page + shared, name
