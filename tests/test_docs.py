"""The manual agrees with the tree."""

import re
from pathlib import Path

import pytest

from docs.reference import make_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FOLDERS = "benchmarks|docs|index|ingest|nn|ops|rejoinder|tests|workers"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def links(page):
    """Each relative link, as its file and its anchor."""
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page.resolve(), anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_settings_page_is_current():
    assert make_settings.PAGE.read_text("utf-8") == make_settings.page(), (
        "run: python -m docs.reference.make_settings"
    )


def test_every_setting_has_a_description():
    assert [
        (heading, name)
        for heading, model, names in make_settings.tables()
        for name in names
        if not model.model_fields[name].description
    ] == []


@each_page
def test_links_and_anchors_resolve(page):
    assert [
        f"{target}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


@each_page
def test_source_paths_exist(page):
    named = re.findall(rf"(?<![\w/.-])(?:{FOLDERS})/[\w./-]*", page.read_text("utf-8"))
    assert [path for path in named if not (ROOT / path.rstrip(".")).exists()] == []


@each_page
def test_modules_to_run_exist(page):
    named = re.findall(rf"python -m ((?:{FOLDERS})(?:\.\w+)*)", page.read_text("utf-8"))
    paths = [ROOT.joinpath(*module.split(".")) for module in named]
    assert [
        path
        for path in paths
        if not (path.with_suffix(".py").exists() or (path / "__main__.py").exists())
    ] == []


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(ROOT / "docs" / "README.md")}
    assert [p for p in PAGES if p.name != "README.md" and p.resolve() not in listed] == []
