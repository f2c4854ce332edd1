"""Every resource: as CSV for a spreadsheet, and as variables for OpenTofu and Terraform."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.presenting import Presenter
from topoplan.planner.model.resources import Resource, Values
from topoplan.planner.render.exports.inventory import Export, Inventory
from topoplan.planner.render.safe import printable

_SEGMENT = ("network_type", "physical_network", "segmentation_id")
_COLUMNS = (
    *("stack", "address", "name", "project", "ip_address", "mac_address", "subnet", "cidr", "network"),
    *(*_SEGMENT, "description", "tags"),
)
_FORMULA = tuple("=+-@")


def spreadsheet(inventory: Inventory) -> Export:
    out = io.StringIO()
    # Quoted throughout, so that a reader that splits at `;` finds no new cell inside one of ours.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS)
    for resource in inventory.chosen:
        writer.writerows([_cell(row.get(name)) for name in _COLUMNS] for row in _rows(resource, inventory))
    return Export(out.getvalue())


def _rows(resource: Resource, inventory: Inventory) -> Iterator[Values]:
    """One for each address that it holds, or else one for itself."""
    values = resource.values
    own = {name: values[name] for name in ("name", "project", "description")}
    own |= {"stack": resource.stack, "address": resource.address, "tags": ", ".join(values["tags"])}
    bindings = inventory.bindings(resource)
    for binding in bindings:
        yield binding._asdict() | _place(inventory, binding.network, binding.subnet) | own
    network = resource.id if resource.kind == "network" else values.get("network")
    if not bindings and inventory.network in (None, network):
        subnet = resource.id if resource.kind == "subnet" else None
        unplaced = {name: values.get(name) for name in _SEGMENT} | {
            "cidr": " ".join(values.get("prefixes", ()))
        }
        yield (_place(inventory, network, subnet) if network else unplaced) | own


def _place(inventory: Inventory, network: str, subnet: str | None) -> Values:
    return {name: inventory.values(network).get(name) for name in _SEGMENT} | {
        "network": inventory.name_of(network),
        "subnet": subnet and inventory.name_of(subnet),
        "cidr": subnet and inventory.values(subnet).get("cidr"),
    }


def _cell(value: object) -> str:
    """A leading apostrophe is how a spreadsheet is told that a cell is text."""
    text = "" if value is None else printable(str(value))
    return f"'{text}" if text.lstrip().startswith(_FORMULA) else text


def tfvars(inventory: Inventory) -> Export:
    shared = Presenter(inventory.by_id.values(), {})
    presenter = cache(lambda stack: shared.with_aliases(inventory.aliases(stack)))
    stacks: dict[str, Values] = defaultdict(lambda: {kind.section: {} for kind in KINDS.values()})
    for resource in inventory.chosen:
        section = stacks[inventory.stack or resource.stack][KINDS[resource.kind].section]
        section[resource.key] = presenter(resource.stack)(resource)
    return Export(json.dumps({"topoplan": stacks}, indent=2) + "\n")
