"""Pages in a real browser, and the elements of what it or another program made."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

from tests.integrations.programs import run

_VOID = ("br", "meta", "hr", "img", "input", "link", "wbr")


@dataclass
class Element:
    tag: str
    attributes: dict[str, str | None]
    text: str = ""  # its descendants' too
    inside: list["Element"] = field(default_factory=list)  # all of its descendants

    def all(self, tag: str) -> list["Element"]:
        return [each for each in self.inside if each.tag == tag]

    @property
    def tags(self) -> set[str]:
        return {each.tag for each in self.inside}


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        for ancestor in self.open:
            ancestor.inside.append(element)
        if tag == "br":
            self.handle_data("\n")
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        if tag not in _VOID:
            assert self.open.pop().tag == tag

    def handle_data(self, data):
        for element in self.open:
            element.text += data


def parse(html: str) -> Element:
    parser = _Parser()
    parser.feed(html)
    return parser.open[0]


def load(html: str, directory: Path) -> Element:
    """The document as Chromium has it once its scripts have run. It can resolve no host."""
    (directory / "page.html").write_text(html, encoding="utf-8")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--virtual-time-budget=30000"]
    options += [f"--user-data-dir={directory / 'profile'}", "--dump-dom"]
    return parse(run("chromium", *options, (directory / "page.html").as_uri()))
