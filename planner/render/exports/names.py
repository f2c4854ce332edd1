"""Host names. A resource's name is any text, and the programs that read exports take far less."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from topoplan.planner.model.resources import Resource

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


def plain_name(resource: Resource) -> str:
    name = dns_name(resource.name)
    return name if name and not _MISREAD.fullmatch(name) else dns_name(f"{resource.kind} {name}")


def host_names(resources: Sequence[Resource]) -> dict[str, str]:
    """A name for each id, none twice. Of those that want the same one, the earlier goes first."""
    names = {resource.id: plain_name(resource) for resource in resources}
    stacks = defaultdict(set)
    for resource in resources:
        stacks[resource.kind, names[resource.id]].add(resource.stack)
    # Between stacks nobody goes first: a bare `web-1` must not be production's by chance.
    contested = {each.id for each in resources if len(stacks[each.kind, names[each.id]]) > 1}
    owners: dict[str, Resource] = {}
    late = [r for r in resources if r.id in contested or owners.setdefault(names[r.id], r) is not r]
    attempts: Counter[str] = Counter()
    for resource in late:
        name = names[resource.id]
        if resource.id in contested:
            name = _suffixed(name, resource.stack)
        elif owners[name].kind != resource.kind:
            name = _suffixed(name, resource.kind)
        names[resource.id] = name
        while owners.setdefault(names[resource.id], resource) is not resource:
            attempts[name] += 1
            names[resource.id] = _suffixed(name, str(attempts[name] + 1))
    return names


def _suffixed(name: str, suffix: str) -> str:
    label, dot, domain = name.partition(".")
    ending = "-" + (_label(suffix.lower())[:24].rstrip("-") or "stack")
    return label[: _LONGEST_LABEL - len(ending)] + ending + dot + domain
