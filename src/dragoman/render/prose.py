"""Markdown as HTML. Every tag comes from this module, so markup in the text stays text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Final

import pyromark

from dragoman.render.text import is_safe_link

DIALECT: Final = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
)

_MAX_DEPTH: Final = 50
_TAGS: Final = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "Item": "li",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
}
_HEADINGS: Final = {"H1": "h3", "H2": "h4", "H3": "h5"}
"""The page's own headings rank above those of a message."""


def escape(text: str) -> str:
    """For text between tags, where quotes may stay."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def prose_html(text: str, code_block: Callable[[str, str], str]) -> str:
    """`code_block` spells a block of code, given its text and its language."""
    events: Iterator[Any] = pyromark.events(text, options=DIALECT)
    html: list[str] = []
    closers: list[str] = []
    table = _Table()
    for event in events:
        if type(event) is str:
            html.append("<hr>" if event == "Rule" else "<br>")
            continue
        ((kind, value),) = event.items()
        if kind == "End":
            html.append(closers.pop())
        elif kind != "Start":
            html.append(_leaf(kind, value))
        else:
            tag, detail = tag_of(value)
            if tag == "CodeBlock":
                html.append(code_block(_text_to_end(events), language_of(detail)))
            elif tag == "HtmlBlock":
                html.append(f'<p class="markup">{escape(_text_to_end(events).rstrip())}</p>')
            else:
                tags = table.tags(tag, detail) or _tags(tag, detail)
                opener, closer = tags if len(closers) < _MAX_DEPTH else ("", "")
                html.append(opener)
                closers.append(closer)
    return "".join(html)


def tag_of(start: Any) -> tuple[str, Any]:
    """The name of an element that starts, and its details if it has any."""
    return (start, None) if type(start) is str else next(iter(start.items()))


def language_of(code_block: Any) -> str:
    words = code_block["Fenced"].split() if type(code_block) is dict else ()
    return words[0] if words else ""


def _text_to_end(events: Iterator[Any]) -> str:
    texts = []
    while "End" not in (event := next(events)):
        texts += event.values()
    return "".join(texts)


def _leaf(kind: str, value: Any) -> str:
    if kind == "TaskListMarker":
        return "☑ " if value else "☐ "
    return f"<code>{escape(value)}</code>" if kind == "Code" else escape(value)


def _tags(tag: str, detail: Any) -> tuple[str, str]:
    if tag in ("Link", "Image"):
        return _link(detail["dest_url"], detail["link_type"], tag == "Image")
    if tag == "List":
        return ("<ul>", "</ul>") if detail is None else (f'<ol start="{detail:d}">', "</ol>")
    name = _HEADINGS.get(detail["level"], "h6") if tag == "Heading" else _TAGS[tag]
    return f"<{name}>", f"</{name}>"


def _link(url: str, link_type: object, is_image: bool) -> tuple[str, str]:
    """An image becomes a link to it. A file's path, or a script, is only named on hovering."""
    url = f"mailto:{url}" if link_type == "Email" else url
    address, label = escape(url).replace('"', "&quot;"), "Image: " if is_image else ""
    if is_safe_link(url):
        return f'<a href="{address}" rel="noreferrer nofollow">{label}', "</a>"
    return f'<span class="reference" title="{address}">{label}', "</span>"


class _Table:
    """A cell's tag depends on its row, and its alignment on its column."""

    def __init__(self) -> None:
        self._alignments: tuple[str, ...] = ()
        self._cell, self._column = "td", 0

    def tags(self, tag: str, detail: Any) -> tuple[str, str] | None:
        if tag == "Table":
            self._alignments = detail
            return "<table>", "</table>"
        if tag in ("TableHead", "TableRow"):
            self._cell, self._column = "th" if tag == "TableHead" else "td", 0
            return "<tr>", "</tr>"
        if tag != "TableCell":
            return None
        alignment = self._alignments[self._column].lower()
        self._column += 1
        aligned = f' class="{alignment}"' if alignment in ("center", "right") else ""
        return f"<{self._cell}{aligned}>", f"</{self._cell}>"
