"""Where a ledger is: a file or a server, and how to name it without its password."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from topoplan.planner.model.diagnostics import TopoplanError, error

_FORMS = "give the path of a SQLite file, or a URL such as postgresql://user@host:5432/database"
_SCHEME = re.compile(r"([a-z][a-z0-9]*)(?:\+\w+)?://", re.IGNORECASE)
# Taken for paths, these would become files with a password in their names.
_MISTYPED_URL = re.compile(r"://|^postgres(ql)?(\+\w+)?(:|//)|(^|\s)(password|dbname)\s*=", re.IGNORECASE)
_SECRET_OPTION = re.compile(r"pass(?!file)|pwd|secret|token", re.IGNORECASE)

_PLACE = r"""
    (?P<host>\[[0-9a-fA-F:.]+\]|[^:/?@\[\]]*) (?::(?P<port>[0-9]{1,5}))?
    (?:/(?P<database>[^?@]*))? (?:\?(?P<options>\w+=[^&]*(?:&\w+=[^&]*)*))?
"""
_READINGS = (
    rf"(?:(?P<user>[^:/?]*)(?::(?P<password>[^/?]*))?@)? {_PLACE}",
    rf"(?P<user>[^:/?]*):(?P<password>.*)@ {_PLACE}",  # a password with a bare / or ? in it
)


@dataclass(frozen=True)
class Server:
    display: str
    # libpq's connection parameters, the password among them.
    parameters: dict[str, str] = field(repr=False)


def parse_location(location: str) -> Path | Server:
    """Errors never quote the location: in one that cannot be read, any part may be the password."""
    scheme = _SCHEME.match(location)
    if not scheme:
        return _path(location)
    system, rest = scheme[1].lower(), location[scheme.end() :]
    if system in ("postgresql", "postgres"):
        return _server(scheme[0], rest)
    if system == "sqlite":
        return _path(unquote(rest.partition("?")[0][1:]) if rest.startswith("/") else "")
    raise _invalid(f"a ledger is kept in SQLite or PostgreSQL, not in {system}")


def _path(text: str) -> Path:
    if text in ("", ":memory:") or "\0" in text:
        raise _invalid("the ledger's location names no file")
    if _MISTYPED_URL.search(text):
        raise _invalid("the ledger's location is neither a path nor a well-formed URL")
    return Path(os.path.abspath(os.path.expanduser(text)))


def _server(scheme: str, rest: str) -> Server:
    found = next(filter(None, (re.fullmatch(reading, rest, re.VERBOSE) for reading in _READINGS)), None)
    if not found:
        raise _invalid(
            "the ledger's URL cannot be read; write special characters in it as %40, %2F and so on"
        )
    user, host, port, database = found.group("user", "host", "port", "database")
    options = [option.partition("=") for option in (found["options"] or "").split("&") if option]
    parts = {
        "user": user,
        "password": found["password"],
        "host": host.strip("[]"),
        "port": port,
        "dbname": database,
    } | {name: value for name, _, value in options}
    public = "&".join(f"{name}={value}" for name, _, value in options if not _SECRET_OPTION.search(name))
    shown = (
        scheme,
        user and f"{user}@",
        host,
        port and f":{port}",
        f"/{database or ''}",
        public and f"?{public}",
    )
    return Server("".join(filter(None, shown)), {name: unquote(text) for name, text in parts.items() if text})


def _invalid(message: str) -> TopoplanError:
    return TopoplanError(error("ledger-location", message, _FORMS))
