"""The mark that says which stack and address a cloud object belongs to.

It ends the description, since that is the one field that every create call accepts:
`Front ends [topoplan shop/network.app 1a2b3c4d-9f8e7d6c5b4a]`. The digits decide. The label before
them is for people and for `import`, and is left out where it does not fit.
"""

import re
from hashlib import sha256
from typing import NamedTuple

from topoplan.providers.openstack.service import Json

METADATA_KEY = "topoplan"  # holds a server's mark where Nova is too old for descriptions

_LONGEST_FIELD = 255
_MARK = re.compile(r" ?\[topoplan (?:((?:(?!\[topoplan ).)+?) )?([0-9a-f]{8})-([0-9a-f]{12})\]")


class Mark(NamedTuple):
    owner: str  # stands for the stack, and for the project that it is bound to
    spot: str  # stands for the address
    label: str | None = None

    @classmethod
    def of(cls, project_id: str, stack: str, address: str) -> "Mark":
        owner = sha256(f"{project_id}/{stack}".encode()).hexdigest()[:8]
        return cls(owner, sha256(address.encode()).hexdigest()[:12], f"{stack}/{address}")

    @property
    def digits(self) -> str:
        return f"{self.owner}-{self.spot}"

    def after(self, description: str) -> str:
        labelled = f"{description} [topoplan {self.label} {self.digits}]"
        # Neutron's database has no room for characters of four bytes.
        fits = len(labelled) <= _LONGEST_FIELD and max(self.label or " ") <= "\uffff"
        marked = labelled if fits else f"{description} [topoplan {self.digits}]"
        return marked if description else marked[1:]


LONGEST_DESCRIPTION = _LONGEST_FIELD - len(" [topoplan 12345678-123456789012]")


def _last_mark(text: str) -> re.Match[str] | None:
    return next(reversed(list(_MARK.finditer(text))), None)


def mark_on(thing: Json) -> Mark | None:
    match = _last_mark(thing.get("description") or "") or _last_mark(
        thing.get("metadata", {}).get(METADATA_KEY, "")
    )
    return Mark(match[2], match[3], match[1]) if match else None


def description_of(thing: Json) -> str:
    text: str = thing.get("description") or ""
    match = _last_mark(text)
    return text[: match.start()] + text[match.end() :] if match else text


def metadata_of(server: Json) -> dict[str, str]:
    items = sorted(server["metadata"].items())
    return {key: value for key, value in items if key != METADATA_KEY or not _MARK.fullmatch(value)}
