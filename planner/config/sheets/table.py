"""A CSV file as people save it: its encoding, its delimiter, its row of headings and the rows under that."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from topoplan.planner.config.files import Intake, Source, decode, display_name
from topoplan.planner.config.limits import MAX_INPUT_BYTES
from topoplan.planner.config.quoting import quoted
from topoplan.planner.config.sheets.columns import Positions, find_columns
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error, warning
from topoplan.planner.model.wording import listed

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 50
_LOOKS_LIKE_AN_ADDRESS = re.compile(r"[0-9]+(\.[0-9]+){3}|[0-9a-fA-F]*(:[0-9a-fA-F]*){3}|[0-9a-fA-F]::")
# phpIPAM puts a subnet above its addresses, as in `10.0.0.0/24 - Office (vlan: 10 - office)`.
_SUBNET_TITLE = re.compile(r"([0-9a-fA-F.:]+/[0-9]+)(?: - (.*?))?\s*(?:\(vlan: ?([0-9]*).*\))?")
_QUOTE = "put a cell that holds the delimiter or a quote between double quotes, and double those inside it"
_EMPTY = {"-", "\u2013", "\u2014", "n/a"}  # what exports write for nothing


@dataclass(eq=False)
class Row:
    source: Source
    line: int
    cells: dict[str, str]  # by column, and only those that hold something
    has_address_column: bool = False
    is_title: bool = False  # it names the subnet of the rows under it, which another sheet may declare

    def placed(self, found: Diagnostic) -> Diagnostic:
        return self.source.place(found, self.line)

    def seen_from(self, other: "Row") -> str:
        return f"line {self.line}" + ("" if other.source is self.source else f" of {self.source.name}")


class BadRow(Exception):
    def __init__(self, message: str, hint: str = "correct the row, or remove it") -> None:
        self.diagnostic = error("bad-row", message, hint)


@dataclass
class Sheet:
    rows: list[Row] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)


class _Record(NamedTuple):
    line: int
    cells: list[str]
    fault: str | None = None  # why it is no CSV
    later_lines: Sequence[str] = ()  # those after its first, where a cell has several


def read_sheet(path: Path, encoding: str | None, chosen: Mapping[str, str]) -> Sheet:
    """Raises `TopoplanError` if no row can be read."""
    sheet = Sheet()
    source = _decoded(path, Intake().read(path, MAX_INPUT_BYTES, may_be_pipe=True), encoding, sheet)
    delimiter, header, columns = _find_header(source, chosen)
    read = {place for places in columns.values() for place in places}
    unread = set()
    for record in _records(source, delimiter):
        row = Row(source, record.line, {}, "ip_address" in columns)
        filled = {place: cell for place, cell in enumerate(record.cells) if cell}
        if record.cells == header.cells or not (filled or record.fault):
            continue
        if len(filled) == 1 < len(header.cells) and (title := _subnet_title(record, header, columns)):
            row.cells, row.has_address_column, row.is_title = title, False, True
            sheet.rows.append(row)
        elif record.line < header.line:
            if _LOOKS_LIKE_AN_ADDRESS.search(source.line(record.line)):
                message = "it stands above the headings, and so is taken for a title"
                sheet.diagnostics.append(
                    row.placed(warning("not-imported", message, "if it is none, move it down"))
                )
        elif record.fault or max(filled) >= len(header.cells):
            fault = (
                record.fault or f"it has {max(filled) + 1} cells, and there are {len(header.cells)} headings"
            )
            sheet.diagnostics.append(row.placed(BadRow(fault, _QUOTE).diagnostic))
        else:
            texts = {
                name: " ".join(filter(None, map(filled.get, places))) for name, places in columns.items()
            }
            row.cells = {name: text for name, text in texts.items() if text}
            sheet.rows.append(row)
            sheet.diagnostics += map(row.placed, _swallowed_rows(record, delimiter))
            unread |= filled.keys() - read
    if unread:
        names = listed([header.cells[place] or f"number {place + 1}" for place in sorted(unread)], 30)
        hint = "to read one, give --column NAME=HEADING"
        sheet.diagnostics.append(
            source.place(warning("columns-unread", f"these columns are not read: {names}", hint), header.line)
        )
    return sheet


def _swallowed_rows(record: _Record, delimiter: str) -> Iterator[Diagnostic]:
    """Two stray quotes, such as ditto marks, are valid CSV: they make one cell of the rows between them."""
    for line in record.later_lines:
        if delimiter in line and _LOOKS_LIKE_AN_ADDRESS.search(line):
            message = (
                f"a quoted cell goes on into the next lines, so {quoted(line.strip())} is no row of its own"
            )
            yield warning("not-imported", message, "if it is meant as a row, remove the stray quotes")


def _subnet_title(record: _Record, header: _Record, columns: Positions) -> dict[str, str] | None:
    match = _SUBNET_TITLE.fullmatch(record.cells[0])
    if not match or "ip_address" not in columns or (record.line > header.line and match[0] == match[1]):
        return None
    cells = {"cidr": match[1], "description": match[2], "segmentation_id": match[3]}
    return {name: text for name, text in cells.items() if text}


def _decoded(path: Path, data: bytes, encoding: str | None, sheet: Sheet) -> Source:
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        message = "the file is a workbook, and not CSV"
        raise TopoplanError(error("bad-encoding", message, "save the sheet as CSV", file=display_name(path)))
    if encoding is None:
        try:
            return decode(path, data)
        except TopoplanError:
            if b"\0" in data or data.startswith(codecs.BOM_UTF8):
                raise
        message = "the file is not UTF-8, so it is read as Windows-1252"
        hint = "if names come out wrong, give --encoding, such as cp1250, cp1251 or cp932"
        sheet.diagnostics.append(warning("encoding-assumed", message, hint, file=display_name(path)))
    try:
        return decode(path, data.decode(encoding or "cp1252").encode())
    except (LookupError, ValueError) as failure:
        message = f"the file can't be read as {encoding or 'UTF-8 or Windows-1252'}: {failure}"
        hint = "save it as UTF-8, or give --encoding its own, such as cp1250, cp1251 or cp932"
        raise TopoplanError(error("bad-encoding", message, hint, file=display_name(path))) from None


def _records(source: Source, delimiter: str) -> Iterator[_Record]:
    """A quote that is left open would swallow the rows after it, so reading starts anew after its line."""
    lines, start = io.StringIO(source.text, newline="\n").readlines(), 0
    while start < len(lines):
        rest = (lines[number] for number in range(start, len(lines)))
        reader, done = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True), 0
        try:
            for cells in reader:
                later = lines[start + done + 1 : start + reader.line_num]
                yield _Record(start + done + 1, [*map(_tidy, cells)], later_lines=later)
                done = reader.line_num
            return
        except csv.Error as failure:
            yield _Record(start + done + 1, [], f"it is not valid CSV: {failure}")
            start += done + 1


def _tidy(cell: str) -> str:
    """Without what a spreadsheet puts around text to keep it text."""
    text = unicodedata.normalize("NFC", cell).strip().strip("\u200b\ufeff")
    if wrapped := re.fullmatch(r'="(.*)"|\'(\s*[=+@-].*)', text, re.DOTALL):
        return wrapped[1] or wrapped[2] or ""
    return "" if text.lower() in _EMPTY else text


def _find_header(source: Source, chosen: Mapping[str, str]) -> tuple[str, _Record, Positions]:
    """The row, and the delimiter, that give the most columns."""
    candidates = [
        (delimiter, record, find_columns(record.cells, chosen))
        for delimiter in _DELIMITERS
        for record in islice(_records(source, delimiter), _MOST_TITLE_LINES)
    ]
    best = max(candidates, key=lambda each: len(each[2]), default=None)
    if not (best and best[2]):
        message = (
            "no row has a heading for addresses, subnets or networks, such as IP address, Prefix or VLAN"
        )
        hint = "add a row of headings, or name the sheet's own, as in --column ip_address=Adresse"
        raise TopoplanError(error("no-headings", message, hint, file=source.name))
    if lacking := [heading for name, heading in chosen.items() if heading and name not in best[2]]:
        hint = f"its headings are {listed([*filter(None, best[1].cells)], 30)}"
        raise TopoplanError(
            source.place(error("no-headings", f"it has no heading {listed(lacking)}", hint), best[1].line)
        )
    _refuse_two_tables(source, best[1], best[2])
    return best


def _refuse_two_tables(source: Source, header: _Record, columns: Positions) -> None:
    """Side by side, the addresses of the right one would go to the hosts of the left one."""
    for place in (columns[name][0] for name in ("name", "host", "device", "cidr") if name in columns):
        if header.cells.count(heading := header.cells[place]) > 1:
            message = f"the heading {quoted(heading)} stands twice, as if two tables were side by side"
            hint = "put one table below the other, or rename a column"
            raise TopoplanError(source.place(error("no-headings", message, hint), header.line))
