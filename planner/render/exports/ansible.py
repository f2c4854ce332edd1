"""An Ansible inventory of the servers."""

import re
from collections import defaultdict
from functools import lru_cache

from topoplan.planner.model.address import split_index
from topoplan.planner.model.kinds.floating_ip import FLOATING_IP, target_of
from topoplan.planner.model.kinds.server import SERVER, Server
from topoplan.planner.model.resources import Resource, Values
from topoplan.planner.render.exports.inventory import Export, Inventory
from topoplan.planner.render.exports.names import dns_name
from topoplan.planner.render.exports.yaml_text import yaml_text

_COPIED = ("name", "project", "description", "tags", "image", "flavor", "metadata")


def ansible(inventory: Inventory) -> Export:
    floating = _floating_addresses(inventory)
    hosts = {}
    groups: dict[str, Values] = defaultdict(dict)
    for name, server in inventory.hosts(SERVER):
        host = inventory.qualified(name)
        hosts[host] = _variables(server, inventory, floating)
        for group in _groups(server, inventory):
            groups[group][host] = {}
    children = {group: {"hosts": groups[group]} for group in sorted(groups)}
    return Export(yaml_text({"all": {"hosts": hosts, "children": children}}), inventory.renamings(SERVER))


def _floating_addresses(inventory: Inventory) -> dict[str, list[str]]:
    """By the id of the server or port that they lead to. Any stack's count."""
    found = defaultdict(list)
    for resource in FLOATING_IP.among(inventory.by_id.values()):
        if (address := resource.values["floating_ip_address"]) and (target := target_of(resource.values)):
            found[target].append(address)
    return found


def _variables(server: Resource[Server], inventory: Inventory, floating: dict[str, list[str]]) -> Values:
    targets = [server.id, *(each["port"] for each in server.values["interfaces"] if each["port"])]
    outside = [address for target in targets for address in floating.get(target, ())]
    inside = [held.ip_address for held in inventory.addresses(server)]
    facts: Values = {
        "stack": server.stack,
        "address": server.address,
        "addresses": inside,
        "floating_ips": outside,
    }
    facts |= {name: server.values.get(name) for name in _COPIED}
    reached_at = inside[0] if inventory.network or not outside else outside[0]
    return {"ansible_host": reached_at} | {f"topoplan_{name}": value for name, value in facts.items()}


def _groups(server: Resource[Server], inventory: Inventory) -> list[str]:
    return [
        _group("stack", server.stack),
        _group("project", server.values["project"]),
        _group("key", split_index(server.key)[0]),
        *(_group("network", inventory.name_of(each["network"])) for each in server.values["interfaces"]),
        *(_group("tag", tag) for tag in server.values["tags"]),
    ]


@lru_cache(maxsize=1024)
def _group(prefix: str, text: str) -> str:
    return f"{prefix}_{re.sub('[-.]', '_', dns_name(text))}"
