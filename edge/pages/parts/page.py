"""A page and its parts. A string is always text; only `tag` makes markup."""

from collections.abc import Collection, Iterable, Sequence
from importlib import resources
from pathlib import Path
from typing import Literal, TypeAlias
from xml.etree.ElementTree import Element, tostring

from gearsift.edge.core.atomic import replacing

Content: TypeAlias = Element | str | None  # None is left out
Tone: TypeAlias = Literal["main", "good", "warning", "bad", "quiet"]  # classes in style.css

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def tag(element: str, /, *content: Content, **attributes: str | float) -> Element:
    """Underscores in an attribute's name become hyphens, and `class_` becomes `class`."""
    named = {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()}
    node = Element(element, {key: _attribute(value) for key, value in named.items()})
    for part in content:
        if isinstance(part, Element):
            node.append(part)
        elif part and len(node):
            node[-1].tail = (node[-1].tail or "") + part
        elif part:
            node.text = (node.text or "") + part
    return node


def write_page(path: Path, title: str, *content: Content) -> None:
    """The file appears whole or not at all."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", resources.files(__package__).joinpath("style.css").read_text("utf-8")),
    )
    page = tag("html", head, tag("body", tag("h1", title), *content), lang="en")
    with replacing(path) as file:
        file.write(b"<!DOCTYPE html>\n" + tostring(page, encoding="utf-8", method="html"))


def section(heading: str, *content: Content) -> Element:
    return tag("section", tag("h2", heading), *content)


def note(text: str) -> Element:
    return tag("p", text, class_="note")


def banner(text: str, tone: Tone) -> Element:
    return tag("p", text, class_=f"banner {tone}")


def badge(text: str, tone: Tone) -> Element:
    return tag("span", text, class_=f"badge {tone}")


def grid(*content: Content) -> Element:
    """Side by side, as far as the window's width allows."""
    return tag("div", *content, class_="grid")


def folded(heading: str, *content: Content, opened: bool = False) -> Element:
    return tag("details", tag("summary", heading), *content, **({"open": ""} if opened else {}))


def table(
    headings: Sequence[str], rows: Iterable[Sequence[Content]], numeric: Collection[str] = ()
) -> Element:
    """The columns whose headings are in `numeric` are set to the right."""
    styles = [{"class_": "number"} if heading in numeric else {} for heading in headings]

    def row(kind: str, cells: Sequence[Content]) -> Element:
        pairs = zip(cells, styles, strict=True)
        return tag("tr", *(tag(kind, cell, **style) for cell, style in pairs))

    body = tag("tbody", *(row("td", cells) for cells in rows))
    return tag("div", tag("table", tag("thead", row("th", headings)), body), class_="table")


def _attribute(value: str | float) -> str:
    return value if isinstance(value, str) else f"{round(value, 1):g}"  # pixels
