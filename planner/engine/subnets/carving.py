"""Which CIDR a subnet gets: the one it holds, the one it names, or the best fit (POOL-2 to POOL-7)."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from topoplan.planner.engine.access import usable
from topoplan.planner.engine.claims.capacity import capacity, space_of
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.engine.subnets.blocks import FreeBlocks
from topoplan.planner.model.claims import cidr_space, describe_claim
from topoplan.planner.model.diagnostics import Diagnostic, error, warning
from topoplan.planner.model.ip import BITS, Block, ip_version
from topoplan.planner.model.kinds.network import NETWORK, Network
from topoplan.planner.model.kinds.subnet import SUBNET, Subnet
from topoplan.planner.model.kinds.subnet_pool import SUBNET_POOL, SubnetPool
from topoplan.planner.model.resources import AUTOMATIC, Resource
from topoplan.planner.model.wording import listed


@dataclass(slots=True, eq=False, repr=False)
class BlockRequest:
    """A subnet that needs a CIDR."""

    wanted: Wanted[Subnet]
    values: Subnet
    network: Resource[Network]
    pool: Resource[SubnetPool] | None
    block: Block | None = None  # stays None if the cloud chooses

    @property
    def is_new(self) -> bool:
        """Whether it has yet to be granted its block."""
        now = self.wanted.before.values if self.wanted.before else None
        return now is None or (now["cidr"], now["subnet_pool"]) != (
            str(self.block),
            self.values["subnet_pool"],
        )


class Carver:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._prefixes = {pool.id: capacity(pool) for pool in draft.of_kind(SUBNET_POOL)}
        self._free: dict[str, tuple[FreeBlocks, FreeBlocks]] = {}  # without and with what this plan frees
        self._shortages: dict[tuple[str, int], list[Wanted[Subnet]]] = defaultdict(list)

    def place(self, requests: list[BlockRequest]) -> None:
        """Gives each request its block, or refuses it."""
        draft = self._draft
        unheld = [request for request in requests if not self._keep(request)]
        sound = [request for request in unheld if self._check_request(request)]
        for request in [request for request in sound if not self._name(request)]:
            self._choose(request)
        self._report_shortages()
        placed = sorted(
            (request for request in requests if request.wanted.id not in draft.refused),
            key=lambda p: p.is_new,
        )
        self._check_quotas(placed)
        self._check_affinity(placed)

    def _keep(self, request: BlockRequest) -> bool:
        held, spec, pool = request.wanted.held, request.wanted.spec, request.pool
        if not held or not held["cidr"]:
            return False
        block = Block.parse(held["cidr"])
        if not request.wanted.asks_for_held("cidr", "prefixlen", "ip_version"):
            return False
        gateway = None if request.wanted.writes("cidr") else spec.get("gateway_ip")
        moves_out = gateway and gateway != held["gateway_ip"] and not block.holds(gateway)
        if gateway and moves_out and ip_version(gateway) == block.version:
            return False  # it asks for the block around that gateway
        if pool and not self._in_pool(block, pool) and not self._lives_on(request):
            return False
        if pool is None and not request.wanted.writes("cidr"):
            return False
        claims = [(cidr_space(request.network.id, block.version), block.first, block.last)]
        claims += [(space_of(pool), block.first, block.last)] if pool else []
        book = self._draft.book
        if any(book.planned.holder(claim) or book.standing.holder(claim) for claim in claims):
            return False
        for claim in claims:
            book.planned.add(claim, request.wanted)
        request.block = block
        request.wanted.note(
            f"{block} is named in the file" if "cidr" in spec else f"it keeps {block}, which it holds"
        )
        return True

    def _in_pool(self, block: Block, pool: Resource[SubnetPool]) -> bool:
        same_family = block.version == pool.values["ip_version"]
        return same_family and self._prefixes[pool.id].covers(block.first, block.last)

    def _lives_on(self, request: BlockRequest) -> bool:
        """A subnet that is not replaced keeps its block. A pool that drops the block is refused instead."""
        ids = (request.wanted.id, request.network.id, request.values["subnet_pool"])
        same_parents = not request.wanted.changes(request.values, "network", "subnet_pool")
        return same_parents and not any(each in self._draft.rebuilt for each in ids)

    def _check_request(self, request: BlockRequest) -> bool:
        problem = _request_problem(request.wanted.spec, request.pool)
        if problem is None and request.pool:
            problem = self._length_problem(request, request.pool)
        if problem:
            self._draft.report(request.wanted, problem)
        return problem is None

    def _length_problem(self, request: BlockRequest, pool: Resource[SubnetPool]) -> Diagnostic | None:
        length, low, high = _length(request, pool), pool.values["min_prefixlen"], pool.values["max_prefixlen"]
        if low <= length <= high:
            return None
        message = f"{self._draft.name(pool)} gives no /{length}"
        path = ("cidr" if request.wanted.writes("cidr") else "prefixlen",)
        return error("prefix-length", message, f"ask for a length from /{low} to /{high}", path=path)

    def _name(self, request: BlockRequest) -> bool:
        draft, wanted, pool = self._draft, request.wanted, request.pool
        if cidr := wanted.spec.get("cidr"):
            block, path = Block.parse(cidr), "cidr"
            wanted.note(f"{block} is named in the file")
        elif pool and (gateway := wanted.spec.get("gateway_ip")):
            block, path = Block.around(gateway, _length(request, pool)), "gateway_ip"
            wanted.note(f"{block} is the block around the gateway that the file names")
        else:
            return False
        if pool and not self._in_pool(block, pool):
            message = f"{block} is not inside {draft.name(pool)}, which has {listed(pool.values['prefixes'])}"
            hint = "leave it out to get a free block, or add it to the pool's prefixes"
            draft.report(wanted, error("outside-pool", message, hint, path=(path,)))
        elif self._take(request, block, path) and pool and self._hides_subnets(pool):
            message = f"this login can't see who else draws on {draft.name(pool)}, so {block} may be taken"
            draft.report(wanted, warning("prefix-not-checked", message, "leave cidr out", path=(path,)))
        return True

    def _take(self, request: BlockRequest, block: Block, *path: str) -> bool:
        draft = self._draft
        places: list[tuple[str, Resource]] = [
            (cidr_space(request.network.id, block.version), request.network)
        ]
        places += [(space_of(request.pool), request.pool)] if request.pool else []
        for space, place in places:
            if rival := draft.book.take((space, block.first, block.last), request.wanted):
                theirs = describe_claim(draft.book.in_the_way((space, block.first, block.last)))
                message = f"{block} overlaps {theirs} of {rival.describe(draft.stack)} in {draft.name(place)}"
                hint = "give one of them another cidr"
                draft.report(request.wanted, error("subnet-overlap", message, hint, path=path))
                return False
        request.block = block
        return True

    def _hides_subnets(self, pool: Resource[SubnetPool]) -> bool:
        return not self._draft.capabilities.admin and bool(pool.values["shared"])

    def _choose(self, request: BlockRequest) -> None:
        draft, wanted, pool = self._draft, request.wanted, request.pool
        assert pool, "a subnet with neither cidr nor pool was refused"
        if self._hides_subnets(pool) or (draft.capabilities.remote and wanted.stack == AUTOMATIC):
            wanted.note(f"the cloud chooses the block, from {draft.name(pool)}")
            return
        version, length = pool.values["ip_version"], _length(request, pool)
        fresh, every = self._free_blocks(pool)
        size = 1 << (BITS[version] - length)
        if (
            own := draft.book.reserved_for(wanted, space_of(pool), self._prefixes[pool.id], size)
        ) is not None:
            wanted.note(f"{Block(version, own, length)} is reserved for it")
            self._take(request, Block(version, own, length))
            return
        if (found := fresh.best_fit(size) or every.best_fit(size)) is None:
            draft.refused.add(wanted.id)
            self._shortages[pool.id, length].append(wanted)
            return
        block = Block(version, found[0], length)
        fresh.remove(block.first, block.last)
        every.remove(block.first, block.last)
        source = Block(version, found[0], BITS[version] - found[1].bit_length() + 1)
        wanted.note(f"{block} is cut from {source}, the smallest free block of {draft.name(pool)} that fits")
        self._take(request, block)

    def _free_blocks(self, pool: Resource[SubnetPool]) -> tuple[FreeBlocks, FreeBlocks]:
        if pool.id not in self._free:
            fresh, released = self._draft.book.supply(
                space_of(pool), self._draft.unpromised(self._prefixes[pool.id], pool.id)
            )
            self._free[pool.id] = FreeBlocks(Intervals(fresh)), FreeBlocks(fresh | released)
        return self._free[pool.id]

    def _report_shortages(self) -> None:
        for (pool_id, length), waiting in self._shortages.items():
            pool: Resource[SubnetPool] = self._draft.resources[pool_id]
            largest = self._free[pool_id][1].largest
            longest = BITS[pool.values["ip_version"]] - largest.bit_length() + 1
            room = f"its largest free block is a /{longest}" if largest else "it is full"
            names = listed([wanted.address for wanted in waiting])
            wish = f"{names} {'needs' if len(waiting) == 1 else 'each need'} one"
            reworded = wish, f"{len(waiting):,} more wanted, by {names}"
            message = f"{self._draft.name(pool)} has no free /{length}: {room}; {wish}"
            hint = "add a prefix to the pool, or ask for a smaller subnet with prefixlen or default_prefixlen"
            found = error("pool-full", message, hint, path=("subnet_pool",), reworded=reworded)
            self._draft.report(waiting[0], found)

    def _check_quotas(self, requests: list[BlockRequest]) -> None:
        """Quota is counted per project that owns the subnets: in addresses, or for IPv6 in /64s."""
        used: Counter[tuple[str, str]] = Counter()
        for subnet in self._draft.of_kind(SUBNET):
            if subnet.values["subnet_pool"] and subnet.values["cidr"]:
                used[subnet.values["subnet_pool"], subnet.values["project"]] += Block.parse(
                    subnet.values["cidr"]
                ).size
        for request in requests:
            pool, project = request.pool, request.values["project"]
            if not (pool and request.block and (quota := pool.values["default_quota"])):
                continue
            unit, units = (1, "addresses") if request.block.version == 4 else (1 << 64, "/64s")
            held = used[pool.id, project]
            gains = request.is_new or request.wanted.changes(request.values, "project")
            if gains and held + request.block.size > quota * unit:
                message = (
                    f"{self._draft.name(pool)} allows a project {quota:,} {units}; {project} holds "
                    f"{held / unit:,.10g} and wants {request.block.size / unit:,.10g} more"
                )
                hint = "raise the pool's default_quota, or ask for a smaller subnet"
                self._draft.report(request.wanted, error("pool-quota", message, hint, path=("subnet_pool",)))
            else:
                used[pool.id, project] += request.block.size

    def _check_affinity(self, requests: list[BlockRequest]) -> None:
        first: dict[tuple[str, int], tuple[str | None, str]] = {}
        for subnet in self._draft.of_kind(SUBNET):
            family = (subnet.values["network"], subnet.values["ip_version"])
            first.setdefault(family, (subnet.values["subnet_pool"], self._draft.name(subnet)))
        for request in requests:
            version = request.block.version if request.block else request.values["ip_version"]
            source = request.values["subnet_pool"]
            pool_id, other = first.setdefault((request.network.id, version), (source, request.wanted.address))
            if pool_id != source and (request.is_new or request.wanted.changes(request.values, "network")):
                message = (
                    f"the IPv{version} subnets of {self._draft.name(request.network)} must all come from "
                    f"one pool, or all from none, and {other} differs from this one"
                )
                hint = "give them the same subnet_pool, or use another network"
                self._draft.report(
                    request.wanted, error("pool-affinity", message, hint, path=("subnet_pool",))
                )


def request_block(draft: Draft, wanted: Wanted[Subnet]) -> BlockRequest | None:
    """Finds a subnet's network and pool. None if either is refused, or not the subnet's to use."""
    values = draft.start(wanted)
    network = draft.find(NETWORK, values["network"])
    pool = draft.find(SUBNET_POOL, values["subnet_pool"]) if values["subnet_pool"] else None
    if network is None or (values["subnet_pool"] and pool is None):
        draft.refused.add(wanted.id)
        return None
    project = network.values["project"]
    values |= {"network": network.id, "project": project, "subnet_pool": pool.id if pool else None}
    if wanted.spec.get("project", project) != project:
        message = f"a subnet belongs to its network's project, and {draft.name(network)} is {project}'s"
        draft.report(wanted, error("subnet-project", message, "remove `project`", path=("project",)))
    if pool:
        values["ip_version"] = pool.values["ip_version"]
        usable(draft, wanted, project, pool, "subnet_pool")
    return None if wanted.id in draft.refused else BlockRequest(wanted, values, network, pool)


def _length(request: BlockRequest, pool: Resource[SubnetPool]) -> int:
    spec = request.wanted.spec
    if cidr := spec.get("cidr"):
        return Block.parse(cidr).prefixlen
    return asked if (asked := spec.get("prefixlen")) is not None else pool.values["default_prefixlen"]


def _request_problem(spec: Subnet, pool: Resource[SubnetPool] | None) -> Diagnostic | None:
    """What is wrong with asking for a block that the subnet does not hold yet (SUB-1, POOL-3)."""
    if not spec.get("cidr") and pool is None:
        return error("subnet-needs-cidr", "a subnet needs a cidr, a subnet_pool or both", "add one")
    if spec.get("cidr") and "prefixlen" in spec:
        return error(
            "cidr-with-prefixlen", "cidr has a length already", "remove prefixlen", path=("prefixlen",)
        )
    if not spec.get("cidr") and spec.get("allocation_pools"):
        message = "allocation_pools can't be placed before the block is known"
        return error("pools-without-cidr", message, "name the cidr too", path=("allocation_pools",))
    families = {"the pool": pool.values["ip_version"]} if pool else {}
    named = {"cidr": spec.get("cidr"), "gateway_ip": spec.get("gateway_ip")}
    families |= {name: ip_version(text) for name, text in named.items() if text}
    families |= {"ip_version": spec["ip_version"]} if "ip_version" in spec else {}
    if len(set(families.values())) > 1:
        message = listed([f"{name} is IPv{version}" for name, version in families.items()])
        return error("family-mismatch", message, "a subnet has one family", path=(list(families)[-1],))
    return None
