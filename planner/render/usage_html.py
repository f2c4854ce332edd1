"""Usage as one page that needs nothing else: no script, no font, no request."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby
from typing import cast

from topoplan.planner.engine.claims.usage import Usage
from topoplan.planner.model.common import Described
from topoplan.planner.model.kinds import HOSTS
from topoplan.planner.model.kinds.router import ROUTER
from topoplan.planner.model.wording import counted
from topoplan.planner.render.amounts import percentage, used_of
from topoplan.planner.render.safe import printable
from topoplan.planner.render.usage import (
    HEADINGS,
    NOTHING,
    biggest_holders,
    extent,
    held_text,
    holder_in_full,
    level,
)
from topoplan.planner.render.usage_map import GRID, maps

_MOST_HOLDERS = 256  # in one table

_HEAD = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Address and segment usage</title>"""

_SPARE = {"free": "free", "outside": "outside the pools"}
_LEGENDS = {
    "subnet": {kind.name: kind.noun for kind in (*HOSTS, ROUTER)} | {"dhcp": "DHCP", **_SPARE},
    "subnet_pool": {"subnet": "subnet", "free": "free"},
    "segment_range": {"network": "network", "free": "free"},
}


def render_usage_page(usages: Sequence[Usage]) -> str:
    style = files(__package__).joinpath("usage.css").read_text(encoding="utf-8")
    lines = [_HEAD, f"<style>\n{style}</style>", "<h1>Address and segment usage</h1>", _summary(usages)]
    for kind, group in groupby(usages, key=lambda usage: usage.resource.kind):
        legend = "".join(f'<li><i class="{name}"></i>{text}</li>' for name, text in _LEGENDS[kind].items())
        lines.append(f'<header><h2>{HEADINGS[kind]}</h2><ul class="legend">{legend}</ul></header>')
        lines += [line for usage in group for line in _card(usage)]
    # In ASCII, it survives whatever encoding a shell redirects it in.
    return "\n".join([*lines, GRID, "</html>\n"]).encode("ascii", "xmlcharrefreplace").decode()


def _text(text: str) -> str:
    return escape(printable(text))


def _summary(usages: Sequence[Usage]) -> str:
    if not usages:
        return f"<p>{NOTHING}</p>"
    fullest = max(usages, key=lambda usage: usage.percent)
    tight = sum(level(usage) == "tight" for usage in usages)
    count = f"{tight:,} of {len(usages):,} {'is' if tight == 1 else 'are'}" if tight else "Nothing is"
    return (
        f"<p>{count} more than 90% full. The fullest is "
        f"<b>{_text(fullest.resource.describe(''))}</b>, at {_percentage(fullest)}.</p>"
    )


def _percentage(usage: Usage) -> str:
    return _text(percentage(usage.used, usage.capacity))


def _card(usage: Usage) -> Iterator[str]:
    resource = usage.resource
    yield f'<article class="{level(usage)}"><div>'
    yield f"<h3><span>{_text(resource.key)} <small>{_text(resource.stack)}</small></span>"
    yield f"<b>{_percentage(usage)}</b></h3>"
    yield f'<div class="bar"><div style="width:{float(usage.percent):.1f}%"></div></div>'
    yield f"<p><code>{_text(extent(resource))}</code>"
    yield f"<span>{used_of(usage.used, usage.capacity, usage.unit)}</span></p>"
    if description := cast(Described, resource.values)["description"]:
        yield f"<p>{_text(description)}</p>"
    yield "</div><div>"
    yield from maps(usage)
    if usage.holdings:
        yield from _holders(usage)
    yield "</div></article>"


def _holders(usage: Usage) -> Iterator[str]:
    summary = f"Held by {biggest_holders(usage)}" if usage.inside else "Held only outside the pools"
    yield f"<details><summary>{_text(summary)}</summary><table>"
    yield "<tr><th>Value</th><th>Holder</th><th>Project</th></tr>"
    for holding in usage.holdings[:_MOST_HOLDERS]:
        cells = held_text(usage, holding), holder_in_full(usage, holding), holding.holder.project
        yield f"<tr>{''.join(f'<td>{_text(cell)}</td>' for cell in cells)}</tr>"
    yield "</table>"
    if (rest := len(usage.holdings) - _MOST_HOLDERS) > 0:
        yield f"<p>And {counted(rest, 'other')}: <code>topoplan usage ADDRESS</code> lists them all.</p>"
    yield "</details>"
