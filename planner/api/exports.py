"""Choosing what an export holds, and writing it where another program reads it."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from topoplan.planner.api.ledgers import pick_stack
from topoplan.planner.ledger import Ledger
from topoplan.planner.ledger.files import replace_file
from topoplan.planner.model.address import natural, twin
from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.kinds import RANK, mentions
from topoplan.planner.model.resources import AUTOMATIC, Resource
from topoplan.planner.model.wording import listed, nearest
from topoplan.planner.render.exports.ansible import ansible
from topoplan.planner.render.exports.cloud_init import cloud_init
from topoplan.planner.render.exports.hosts import dnsmasq, hosts
from topoplan.planner.render.exports.inventory import Export, Inventory
from topoplan.planner.render.exports.tables import spreadsheet, tfvars

_WRITERS: dict[str, Callable[[Inventory], Export]] = {
    "ansible": ansible,
    "hosts": hosts,
    "dnsmasq": dnsmasq,
    "csv": spreadsheet,
    "tfvars": tfvars,
}
_TAKEN_BY = {
    "--server": ["cloud-init"],
    "--network": ["ansible", "hosts", "dnsmasq", "csv"],
    "--domain": ["ansible", "hosts"],
}
_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_LONGEST_DOMAIN = 189  # with a dot and the longest label, the 253 characters of a whole name


def export(
    ledger: Ledger,
    language: str,
    *,
    stack: str | None = None,
    server: str | None = None,
    network: str | None = None,
    domain: str | None = None,
) -> Export:
    """Of every stack, unless one is named."""
    _refuse_idle_options(language, {"--server": server, "--network": network, "--domain": domain})
    with ledger.read() as snapshot:
        stack = None if stack is None else pick_stack(snapshot, stack)
        stacks, everything = snapshot.stacks(), snapshot.resources()
    chosen = everything if stack is None else _of_stack(stack, everything)
    chosen.sort(key=lambda each: (natural(each.stack), RANK[each.kind], natural(each.key)))
    inventory = Inventory(chosen, {each.id: each for each in everything}, stacks, stack)
    if language == "cloud-init":
        return cloud_init(inventory, _server(server, chosen))
    if network is not None:
        inventory.network = _network(network, inventory)
    if domain is not None:
        inventory.domain = _domain(domain)
    return _WRITERS[language](inventory)


def _refuse_idle_options(language: str, given: dict[str, str | None]) -> None:
    for option, value in given.items():
        if value is not None and language not in _TAKEN_BY[option]:
            message = f"{option} means nothing to `export {language}`"
            raise TopoplanError(error("export-option", message, f"it is for {listed(_TAKEN_BY[option])}"))


def _of_stack(stack: str, everything: Sequence[Resource]) -> list[Resource]:
    """With the automatic topologies that it uses, as in `show`."""
    own = [each for each in everything if each.stack == stack]
    automatic = [each for each in everything if each.stack == AUTOMATIC]
    used = {target for each in own for target in mentions(each)} if automatic else set()
    projects = {each.project for each in automatic if each.id in used}
    return own + [each for each in automatic if each.project in projects]


def _server(key: str | None, chosen: Sequence[Resource]) -> Resource:
    servers = [each for each in chosen if each.kind == "server"]
    if key is not None:
        return _the_one("server", key, servers)
    if len(servers) == 1:
        return servers[0]
    keys = list(dict.fromkeys(each.key for each in servers))
    hint = f"name one of {listed(keys)} with --server" if keys else "apply a stack that has one"
    message = f"`export cloud-init` is for one server, and there are {len(servers):,}"
    raise TopoplanError(error("export-which-server", message, hint))


def _network(key: str, inventory: Inventory) -> str:
    """A stack's own keys go first, those for what it only uses too."""
    networks = [each for each in inventory.by_id.values() if each.kind == "network"]
    if stack := inventory.stack:
        aliases = inventory.aliases(stack)
        for each in networks:
            known_as = each.key if each.stack == stack else aliases.get(each.id)
            if known_as == key.removeprefix("network."):
                return each.id
    return _the_one("network", key, networks).id


def _the_one(kind: str, text: str, candidates: Sequence[Resource]) -> Resource:
    """By key or by address."""
    for key in (text, text.removeprefix(f"{kind}.")):
        found = [each for each in candidates if each.key in (key, twin(key))]
        if len(found) == 1:
            return found[0]
        if found:
            message = f"the stacks {listed(sorted(each.stack for each in found))} each have a {kind} {key}"
            raise TopoplanError(error("export-ambiguous", message, "choose one with --stack"))
    guess = nearest(text, {each.key for each in candidates})
    hint = f"did you mean {guess}?" if guess else f"`topoplan list {kind}` shows their keys"
    raise TopoplanError(error("export-not-found", f"there is no {kind} {text} to export", hint))


def _domain(text: str) -> str:
    domain = text.lower().removesuffix(".")
    if len(domain) > _LONGEST_DOMAIN or not re.fullmatch(rf"{_LABEL}(\.{_LABEL})*", domain):
        hint = f"write up to {_LONGEST_DOMAIN} letters, digits, hyphens and dots, such as lab.example.com"
        raise TopoplanError(error("export-option", f"--domain {text} is no domain name", hint))
    return domain


def write_whole(file: Path, text: str, ledger: Ledger) -> None:
    """A program that is watching the file sees the old one or the new one, never a part."""
    if not ledger.is_server and os.path.realpath(file) == os.path.realpath(ledger.display):
        raise _unwritable(file, "it is the ledger")
    try:
        if file.exists() and not file.is_file():
            raise _unwritable(file, "it is not a regular file")
        replace_file(file, [text.encode()], private=False)
    except OSError as failure:
        raise _unwritable(file, str(failure.strerror).lower()) from None


def _unwritable(file: Path, cause: str) -> TopoplanError:
    hint = "give --out a file in a directory that you may write to"
    return TopoplanError(error("export-unwritable", f"cannot write {file}: {cause}", hint))
