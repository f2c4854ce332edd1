"""What must hold among the records of any ledger, whether it is a database or an export."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from operator import eq

from topoplan.planner.ledger.storing import overlaps, stored_claims
from topoplan.planner.model.claims import describe_claim
from topoplan.planner.model.ip import BITS, Block, ip_number, ip_version
from topoplan.planner.model.kinds import KINDS, references
from topoplan.planner.model.resources import AUTOMATIC, UNMANAGED, Resource, Values
from topoplan.planner.model.site import SEGMENT_LIMITS
from topoplan.planner.model.wording import listed
from topoplan.planner.model.world import StackRecord


def named(resource: Resource) -> str:
    return resource.describe(seen_from="")


def violations(stacks: Mapping[str, StackRecord], resources: Sequence[Resource]) -> Iterator[str]:
    """The resources must have their kinds' shapes."""
    yield from _of_stacks(stacks, resources)
    yield from _repeats(resources)
    rules = _ResourceRules(stacks, resources)
    for resource in resources:
        yield from (f"{named(resource)} {fault}" for fault in rules.faults(resource))
    rows = [(*claim, named(resource)) for resource in resources for claim in stored_claims(resource)]
    for claim, one, other in overlaps(rows):
        yield f"{describe_claim(claim)} is held by both {one} and {other}"


def _of_stacks(stacks: Mapping[str, StackRecord], resources: Sequence[Resource]) -> Iterator[str]:
    if len(declaring := [name for name, stack in stacks.items() if stack.site]) > 1:
        yield f"the site is declared by more than one stack: {listed(declaring)}"
    for name in sorted({resource.stack for resource in resources} - stacks.keys() - {AUTOMATIC}):
        yield f"stack {name} has resources but no record"


def _repeats(resources: Sequence[Resource]) -> Iterator[str]:
    names = Counter(f"the id {resource.id}" for resource in resources) + Counter(map(named, resources))
    return (f"{name} is recorded {times} times" for name, times in names.items() if times > 1)


class _ResourceRules:
    def __init__(self, stacks: Mapping[str, StackRecord], resources: Sequence[Resource]) -> None:
        self._by_id = {resource.id: resource for resource in resources}
        self._aliases = {name: set(stack.aliases) for name, stack in stacks.items()}
        self._aliases[AUTOMATIC] = set().union(*self._aliases.values())

    def faults(self, resource: Resource) -> list[str]:
        """Each check relies on those before it."""
        return (
            list(self._bad_references(resource))
            or list(_contradictions(resource))
            or list(self._misplaced_addresses(resource))
        )

    def _bad_references(self, resource: Resource) -> Iterator[str]:
        for target in sorted(each for each in references(resource) if each not in self._by_id):
            if not target.startswith(UNMANAGED) and target not in self._aliases.get(resource.stack, ()):
                yield f"refers to {target}, which does not exist"
        for kind, reference in _typed_references(resource):
            if reference and (found := self._by_id.get(reference)) and found.kind != kind:
                yield f"refers to {named(found)} where it should refer to a {kind}"

    def _misplaced_addresses(self, resource: Resource) -> Iterator[str]:
        for network, subnet_id, address in _placements(resource):
            if not (subnet := self._by_id.get(subnet_id)) or subnet.kind != "subnet":
                continue
            cidr = subnet.values["cidr"]
            if network and subnet.values["network"] != network:
                yield f"has an address in {named(subnet)}, which is on another network"
            elif address and cidr and not Block.parse(cidr).holds(address):
                yield f"has the address {address}, which is outside {named(subnet)} ({cidr})"


def _typed_references(resource: Resource) -> Iterator[tuple[str, str | None]]:
    for attribute in KINDS[resource.kind].referring:
        value = resource.values.get(attribute.name)
        if attribute.refers:
            yield from (
                (attribute.refers, target) for target in (value or () if attribute.is_set else [value])
            )
            continue
        for item in value or ():
            yield from ((kind, item.get(name)) for name, kind in attribute.item_refers.items())
            yield from (("subnet", each["subnet"]) for each in item.get("fixed_ips", ()))


def _placements(resource: Resource) -> list[tuple[str | None, str, str | None]]:
    """Each address that the resource has, as (the network if it must be a certain one, subnet, address)."""
    values = resource.values
    match resource.kind:
        case "floating_ip":
            floating = (values["network"], values["subnet"], values["floating_ip_address"])
            return [floating, (None, values["fixed_subnet"], values["fixed_ip_address"])]
        case "router":
            sides = [
                (values["external_network"], values["external_fixed_ips"]),
                (None, values["interface_ips"]),
            ]
        case "port":
            sides = [(values["network"], values["fixed_ips"])]
        case "server":
            sides = [
                (each["network"], each["fixed_ips"]) for each in values["interfaces"] if not each["port"]
            ]
        case _:
            sides = []
    return [
        (network, each["subnet"], each["ip_address"]) for network, fixed_ips in sides for each in fixed_ips
    ]


def _contradictions(resource: Resource) -> Iterator[str]:
    values = resource.values
    match resource.kind:
        case "segment_range":
            if not values["minimum"] <= values["maximum"] <= SEGMENT_LIMITS[values["network_type"]]:
                span = f"{values['minimum']} to {values['maximum']}"
                yield f"runs from {span}, which is no {values['network_type']} range"
        case "network":
            limit = SEGMENT_LIMITS.get(values["network_type"], -1)
            if values["segmentation_id"] is not None and values["segmentation_id"] > limit:
                yield f"has the segment id {values['segmentation_id']}, which its type does not allow"
        case "subnet_pool":
            yield from _of_pool(values)
        case "subnet" if values["cidr"]:
            yield from _of_subnet(values)
        case "router" if values["subnets"] != [each["subnet"] for each in values["interface_ips"]]:
            yield "has interfaces that do not match its subnets"


def _of_pool(values: Values) -> Iterator[str]:
    version = values["ip_version"]
    if {ip_version(prefix) for prefix in values["prefixes"]} != {version}:
        yield f"should have IPv{version} prefixes, and no others"
    if not values["min_prefixlen"] <= values["default_prefixlen"] <= values["max_prefixlen"] <= BITS[version]:
        yield "has prefix lengths that are out of order or too long"


def _of_subnet(values: Values) -> Iterator[str]:
    block, pools = Block.parse(values["cidr"]), values["allocation_pools"]
    if (values["ip_version"], values["prefixlen"]) != (block.version, block.prefixlen):
        yield f"has an IP version or prefix length that is not that of {block}"
    if values["gateway_ip"] and ip_version(values["gateway_ip"]) != block.version:
        yield f"has the gateway {values['gateway_ip']}, which is of the other IP version"
    if pools is None:
        yield "has a CIDR but no list of allocation pools"
        return
    bounds = [pool[end] for pool in pools for end in ("start", "end")]
    for address in (*bounds, *values["dhcp_addresses"]):
        if not block.holds(address):
            yield f"has the address {address}, which is outside {block}"
    numbers = [*map(ip_number, bounds)]
    if numbers != sorted(numbers) or any(map(eq, numbers[1::2], numbers[2::2])):
        yield "has allocation pools that overlap or are out of order"
