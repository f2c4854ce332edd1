"""Host names. A resource's name is any text, and the programs that read exports take far less."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count

from topoplan.planner.model.address import default_name
from topoplan.planner.model.kind import Find
from topoplan.planner.model.resources import Resource
from topoplan.planner.render.exports.addresses import HeldAddress

_LONGEST_LABEL = 63
_LONGEST_NAME = 160  # leaves room for a suffix and a domain
# What dnsmasq, Ansible or a resolver would take for an address, a lease time or a word of its own.
_MISREAD = re.compile(r"[0-9.]+[smhdw]?|all|ignore|infinite|localhost|ungrouped")


def dns_name(text: str) -> str:
    """The nearest valid name, which may be empty. Other scripts become `xn--` labels."""
    parts = unicodedata.normalize("NFKC", text).lower().split(".")
    return ".".join(filter(None, map(_label, parts)))[:_LONGEST_NAME].rstrip("-.")


def _label(text: str) -> str:
    label = "-".join(re.findall(r"[^\W_]+(?:-+[^\W_]+)*", text))
    if not label.isascii():
        label = "xn--" + label.encode("punycode").decode()
    return label[:_LONGEST_LABEL].rstrip("-")


def plain_name(resource: Resource, domain: str | None = None) -> str:
    return _host_name(resource.name, resource.kind, domain)


def _host_name(text: str, kind: str, domain: str | None) -> str:
    """`db` and `db.DOMAIN` are one name, so both are spelt as the first."""
    name = dns_name(text)
    label, _, rest = name.partition(".")
    name = label if rest == domain else name
    return name if name and not _MISREAD.fullmatch(name) else dns_name(f"{kind} {name}")


def written_name(held: HeldAddress, domain: str | None = None) -> str | None:
    return held.dns_name and _host_name(held.dns_name, "host", domain)


def names_on_networks(
    name: str, addresses: Sequence[HeldAddress], find: Find, domain: str | None = None
) -> list[str]:
    """For each address: its dns_name; on the first network, the host's name; else `NAME-NETWORK`."""
    if not addresses:
        return []
    first = None if addresses[0].is_inner else addresses[0].network
    others = {each.network: find(each.network) for each in addresses if each.network != first}
    endings = {
        key: default_name(each.key).rpartition("/")[2] if each else "net" for key, each in others.items()
    }
    repeated = Counter(endings.values())
    endings |= {key: each.name for key, each in others.items() if each and repeated[endings[key]] > 1}
    return [
        written_name(each, domain)
        or (suffixed(name, endings[each.network]) if each.network in endings else name)
        for each in addresses
    ]


def numbered(name: str, owner: object, owners: dict[str, object]) -> str:
    """The name, with a number if somebody else has it. It is entered in `owners`."""
    choices = chain([name], (suffixed(name, str(number)) for number in count(2)))
    return next(each for each in choices if owners.setdefault(each, owner) == owner)


def host_names(
    resources: Sequence[Resource], domain: str | None = None, written: Mapping[str, Resource] | None = None
) -> dict[str, str]:
    """A name for each id, none twice. What is `written` as a dns_name goes first, then the earlier."""
    names = {resource.id: plain_name(resource, domain) for resource in resources}
    stacks = defaultdict(set)
    for resource in resources:
        stacks[resource.kind, names[resource.id]].add(resource.stack)
    # Between stacks nobody goes first: a bare `web-1` must not be production's by chance.
    contested = {each.id for each in resources if len(stacks[each.kind, names[each.id]]) > 1}
    owners = dict(written or {})
    late = [r for r in resources if r.id in contested or owners.setdefault(names[r.id], r) is not r]
    attempts: Counter[str] = Counter()
    for resource in late:
        name = names[resource.id]
        if resource.id in contested:
            name = suffixed(name, resource.stack)
        elif owners[name].kind != resource.kind:
            name = suffixed(name, resource.kind)
        names[resource.id] = name
        while owners.setdefault(names[resource.id], resource) is not resource:
            attempts[name] += 1
            names[resource.id] = suffixed(name, str(attempts[name] + 1))
    return names


def suffixed(name: str, suffix: str) -> str:
    label, dot, domain = name.partition(".")
    ending = "-" + (_label(suffix.lower())[:24].rstrip("-") or "stack")
    return label[: _LONGEST_LABEL - len(ending)] + ending + dot + domain
