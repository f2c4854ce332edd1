"""The microversions of the stack format, and their schemas."""

from pathlib import Path

from topoplan import schemas
from topoplan.planner.config.quoting import quoted
from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error

# Oldest first, each with what it adds.
VERSIONS = {
    "1.0": "The first format. A server's `networks` is an optional list.",
    "1.1": "A server's `networks` is required, and may be `auto` or `none`.",
}
MINIMUM, *_, MAXIMUM = VERSIONS


def unknown_version(version: object) -> Diagnostic:
    return error(
        "unknown-version",
        f"the format version is {quoted(version)}, but this topoplan supports {MINIMUM} to {MAXIMUM}",
        f'name one of them, such as "{MAXIMUM}", or upgrade topoplan if the stack needs a newer one',
        path=("version",),
    )


def schema_text(version: str) -> str:
    """The published JSON Schema of a version."""
    if version not in VERSIONS:
        raise TopoplanError(unknown_version(version))
    return Path(schemas.__file__).with_name(f"stack-{version}.json").read_text(encoding="utf-8")
