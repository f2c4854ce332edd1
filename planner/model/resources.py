"""A resource, as the ledger holds it and as a plan leaves it."""

from dataclasses import dataclass
from typing import Any

Values = dict[str, Any]

# What belongs to no stack. A real stack's name holds no brackets.
AUTOMATIC = "[automatic]"  # automatic topologies, shared by the stacks that use them
SITE = "[site]"  # default ranges, derived from the site and never stored
UNMANAGED = "[cloud]"  # what a cloud has and no ledger knows

LEFTOVER = "[leftover]/"  # begins the id of an object that an interrupted apply made and nothing needs

# The id of every project's built-in security group, which has no record.
BUILT_IN_GROUP = "default"


def unmanaged_id(kind: str, cloud_id: str) -> str:
    """The id of an object that was found in a cloud. It keeps it when it is adopted."""
    return f"{UNMANAGED}/{kind}.{cloud_id}"


@dataclass(slots=True)
class Resource:
    """Treated as immutable: `values` and its parts are shared between copies."""

    # Opaque, and kept through moves and replacement, so that what refers to it never changes.
    id: str
    stack: str
    kind: str
    key: str
    # Every stored attribute of the kind, resolved and canonical. References are ids.
    values: Values
    # The provider's own notes, such as object ids. The planner only carries them along.
    cloud: Values | None = None

    @property
    def address(self) -> str:
        return f"{self.kind}.{self.key}"

    @property
    def is_leftover(self) -> bool:
        return self.id.startswith(LEFTOVER)

    def with_values(self, values: Values) -> "Resource":
        return Resource(self.id, self.stack, self.kind, self.key, values, self.cloud)

    def as_json(self) -> Values:
        """As exports and saved plans hold it. Its parts are shared, not copied."""
        return {name: getattr(self, name) for name in ("id", "stack", "kind", "key", "values", "cloud")}

    def describe(self, seen_from: str) -> str:
        """How a message to the stack `seen_from` names this resource."""
        if self.stack == UNMANAGED:
            return f"{self.address} (in the cloud, not managed)"
        if self.stack in (seen_from, AUTOMATIC, SITE):
            return self.address
        return f"{self.address} of stack {self.stack}"
