"""Help articles in Markdown or HTML, as the sections that could each answer a review."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

import lxml.etree
import lxml.html
from markdown_it import MarkdownIt

from ingest.files.formats import read_document
from rejoinder.errors import UserError

SUFFIXES = (".md", ".markdown", ".html", ".htm")
_MOST_BYTES = 2_000_000
_FRONT_MATTER = re.compile(r"\A---\r?\n(.{0,2000}?)\r?\n---\r?\n", re.DOTALL)
_TITLE = re.compile(r"^title:[ \t]*[\"']?(.{1,200}?)[\"']?[ \t\r]*$", re.MULTILINE)
_AROUND_THE_ARTICLE = "//nav|//footer|//aside|//form|//script|//style|//table|//pre|//comment()"
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "summary", "dt"}
_BLOCKS = {"p", "li", "dd", "div", "section", "article", "details", "blockquote", "br"}
_FEWEST_WORDS = 3  # A shorter heading, such as "Steps", only divides the section above it.


@dataclass(frozen=True)
class Section:
    heading: str
    link: str  # The article's own address, if it gives one.
    paragraphs: list[str] = field(default_factory=list)


def article_files(paths: list[Path]) -> list[Path]:
    """A folder stands for the articles in it, however deep."""
    found = []
    for path in paths:
        inside = sorted(file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES)
        if not (inside if path.is_dir() else path.suffix.lower() in SUFFIXES):
            raise UserError(f"{path} is no Markdown or HTML file, nor a folder with any.")
        found += inside or [path]
    return found


def read_article(path: Path, encoding: str | None = None) -> list[Section]:
    text = normalize("NFC", read_document(path, encoding, _MOST_BYTES)).replace("\xa0", " ")
    title = path.stem.replace("-", " ").replace("_", " ").capitalize()
    if path.suffix.lower() in (".md", ".markdown"):
        if front := _FRONT_MATTER.match(text):
            title, text = next(iter(_TITLE.findall(front[1])), title), text[front.end() :]
        text = MarkdownIt("js-default", {"html": True}).render(text)
    try:
        page = lxml.html.document_fromstring(text.encode(), lxml.html.HTMLParser(encoding="utf-8"))
    except lxml.etree.ParserError:
        return []
    for element in page.xpath(_AROUND_THE_ARTICLE):
        if element.getparent() is not None:
            element.drop_tree()
    link = page.xpath("string(//link[@rel='canonical']/@href)").strip()
    sections, top_level = [Section(_spaced(page.findtext(".//title") or title), link)], None
    body = next(iter(page.xpath("//main") or page.xpath("//body")), page)
    for tag, said in _blocks(body):
        if tag not in _HEADINGS:
            sections[-1].paragraphs.append(said)
        elif len(said.split()) >= _FEWEST_WORDS or said.endswith("?") or top_level in (None, tag):
            sections.append(Section(said, link))
            top_level = tag
    return [section for section in sections if section.paragraphs]


def _blocks(body: Any) -> Iterator[tuple[str, str]]:
    """Each heading with its tag, and each run of text between the edges of blocks."""
    pieces: list[str] = []
    for event, element in lxml.etree.iterwalk(body, ("start", "end")):
        if element.tag in _HEADINGS | _BLOCKS or element is body:
            if said := _spaced("".join(pieces)):
                yield element.tag if event == "end" else "p", said
            pieces.clear()
        pieces.append((element.text if event == "start" else element.tail) or "")


def _spaced(text: str) -> str:
    return " ".join(text.split())
