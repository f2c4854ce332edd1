"""`--target`: a resource and what it needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.model.address import split_index, twin
from topoplan.planner.model.claims import claims_of, segment_space
from topoplan.planner.model.desired import Declaration, Desired
from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.planner.model.ip import Block, ip_number
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import Resource, Values
from topoplan.planner.model.wording import nearest
from topoplan.planner.planning.matching import names_resource


def expand(
    option: str, addresses: Iterable[str], known: list[Declaration | Resource], is_gone: Callable[[str], bool]
) -> tuple[set[str], list[Diagnostic]]:
    """The addresses that a command-line option means, and an error for each that means none.

    One that has been deleted is no error, so that a job that deletes it can be run again.
    """
    meant: set[str] = set()
    problems = []
    for address in addresses:
        matching = {each.address for each in known if names_resource((address,), each)}
        meant |= matching
        if not (matching or is_gone(address)):
            problems.append(unknown_address(address, known, option))
    return meant, problems


def unknown_address(
    address: str, known: Iterable[Declaration | Resource], option: str | None = None
) -> Diagnostic:
    close = nearest(address, {split_index(each.address)[0] for each in known})
    hint = f"did you mean {close}?" if close else "an address looks like server.web or server.web[2]"
    asked = f"{option} {address}" if option else address
    return error("unknown-address", f"{asked} names nothing in this stack", hint)


def promised(
    declarations: Iterable[Declaration], ids: Mapping[str, Mapping[str, str]], pending: Iterable[Resource]
) -> dict[str, Intervals]:
    """The values that declarations name or are pending. A target leaves them free for the next apply."""
    spans = defaultdict(list)
    for space, first, last in (claim for entry in pending for claim in claims_of(entry)):
        sort, _, holder = space.partition(" ")
        if sort in ("ip", "prefix4", "prefix6", "segment"):
            spans[space if sort == "segment" else holder].append((first, last))
    for each in declarations:
        spec = each.spec
        if "segmentation_id" in spec and "network_type" in spec:
            space = segment_space(spec["network_type"], spec.get("physical_network"))
            spans[space].append((spec["segmentation_id"], spec["segmentation_id"]))
        if "cidr" in spec and (pool := ids["subnet_pool"].get(spec.get("subnet_pool", ""))):
            block = Block.parse(spec["cidr"])
            spans[pool].append((block.first, block.last))
        for place, address in _named_addresses(spec):
            network = place.get("network") or place.get("external_network", "")
            if where := ids["network"].get(network) or ids["subnet"].get(place.get("subnet", "")):
                spans[where].append((ip_number(address), ip_number(address)))
    return {place: Intervals(group) for place, group in spans.items()}


def _named_addresses(spec: Values) -> Iterator[tuple[Values, str]]:
    """Each with the mapping that says where it lies."""
    if "floating_ip_address" in spec:
        yield spec, spec["floating_ip_address"]
    for item in (*spec.get("fixed_ips", ()), *spec.get("external_fixed_ips", ())):
        if item.get("ip_address"):
            yield spec, item["ip_address"]
    for item in spec["networks"] if isinstance(spec.get("networks"), list) else ():
        if item.get("fixed_ip"):
            yield item, item["fixed_ip"]


class Needs:
    """What declarations need of each other, judged from the files alone."""

    def __init__(self, desired: Desired, project: str) -> None:
        self._project = project
        self._declared = {each.address: each for each in desired.declarations}
        self._by_kind: dict[str, list[Declaration]] = defaultdict(list)
        self._referrers: dict[tuple[str, str], list[str]] = defaultdict(list)  # by their kind and its address
        self._movers: dict[str, str] = {}  # by the address that they leave
        for each in desired.declarations:
            self._by_kind[each.kind].append(each)
            for address in self._referred_to(each):
                self._referrers[each.kind, address].append(each.address)
            for key in filter(None, (each.key, each.lifecycle.moved_from)):
                self._movers[f"{each.kind}.{twin(key) or key}"] = each.address
        for each in desired.declarations:
            if each.lifecycle.moved_from:
                self._movers[f"{each.kind}.{each.lifecycle.moved_from}"] = each.address

    def closure(self, addresses: set[str]) -> set[str]:
        found, waiting = set(addresses), sorted(addresses)
        while waiting:
            address = waiting.pop()
            needed = [self._movers.get(address, address)]
            if address in self._declared:
                needed += self._needs(self._declared[address])
            waiting += [each for each in dict.fromkeys(needed) if each not in found]
            found.update(needed)
        return found

    @staticmethod
    def _referred_to(declaration: Declaration) -> Iterator[str]:
        for attribute in KINDS[declaration.kind].referring:
            value = declaration.spec.get(attribute.name)
            if value and attribute.refers:
                yield from (f"{attribute.refers}.{key}" for key in (value if attribute.is_set else [value]))
            elif isinstance(value, list):
                refers = attribute.item_refers.items()
                yield from (
                    f"{kind}.{item[name]}" for item in value for name, kind in refers if item.get(name)
                )

    def _needs(self, declaration: Declaration) -> Iterator[str]:
        kind, spec = declaration.kind, declaration.spec
        project = spec.get("project", self._project)
        referred = list(self._referred_to(declaration))
        if isinstance(spec.get("networks"), str):
            referred += self._for_auto(project)
        yield from referred
        if kind == "network" and not declaration.lifecycle.existing:
            yield from self._ranges_for(declaration, project)
        if kind == "router":
            yield from self._referrers["subnet", declaration.address]
        if kind in ("router", "port", "server", "floating_ip"):
            networks = [each for each in referred if each.startswith("network.")]
            yield from (subnet for network in networks for subnet in self._referrers["subnet", network])
        if kind == "floating_ip" and ("server" in spec or "port" in spec):
            yield from self._referrers["router", f"network.{spec['network']}"]

    def _ranges_for(self, network: Declaration, project: str) -> Iterator[str]:
        for each in self._by_kind["segment_range"] if "segmentation_id" not in network.spec else ():
            owner = each.spec.get("project", None if each.spec.get("shared", True) else self._project)
            names = [name for name in ("network_type", "physical_network") if name in network.spec]
            if owner in (None, project) and all(network.spec[name] == each.spec.get(name) for name in names):
                yield each.address

    def _for_auto(self, project: str) -> list[str]:
        available = [
            each.address
            for each in self._by_kind["network"]
            if each.spec.get("shared")
            or (each.spec.get("project", self._project) == project and not each.spec.get("external"))
            if not each.lifecycle.existing
        ]
        defaults = [
            e.address
            for kind in ("network", "subnet_pool")
            for e in self._by_kind[kind]
            if e.spec.get("is_default")
        ]
        return available or [*defaults, *self._ranges_for(Declaration("network", "auto", {}), project)]
