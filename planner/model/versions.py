"""The microversions of the stack format."""

# Oldest first, each with what it adds.
VERSIONS = {
    "1.0": "The first format. A server's `networks` is an optional list.",
    "1.1": "A server's `networks` is required, and may be `auto` or `none`.",
    "1.2": "Instances, modules, expressions, outputs, server groups, and `admin` and `allows` in `provider`.",
}
FIRST, *_, NEWEST = VERSIONS

_RANK = {version: rank for rank, version in enumerate(VERSIONS)}


def is_before(version: str, other: str) -> bool:
    """A version that this release does not know counts as the latest."""
    return _RANK.get(version, len(_RANK)) < _RANK.get(other, len(_RANK))


def is_before_1_2(version: str) -> bool:
    """Release 0.1.0 knew these formats. What such a stack stores or prints must stay as it was then."""
    return is_before(version, "1.2")
