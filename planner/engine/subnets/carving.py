"""Which CIDR a subnet gets: the one it holds, the one it names, or the best fit (POOL-2 to POOL-7)."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from topoplan.planner.engine.access import check_use
from topoplan.planner.engine.claims.capacity import capacity, space_of
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.engine.subnets.blocks import FreeBlocks
from topoplan.planner.model.claims import cidr_space, describe_claim
from topoplan.planner.model.diagnostics import Diagnostic, error, warning
from topoplan.planner.model.ip import BITS, Block, ip_version
from topoplan.planner.model.resources import AUTOMATIC, Resource, Values
from topoplan.planner.model.wording import listed


@dataclass(slots=True)
class Plot:
    """A subnet on its way to a CIDR."""

    wanted: Wanted
    values: Values
    network: Resource
    pool: Resource | None
    block: Block | None = None  # stays None if the cloud chooses

    @property
    def is_new(self) -> bool:
        """Whether it has yet to be granted its block."""
        now = self.wanted.before.values if self.wanted.before else {}
        return (now.get("cidr"), now.get("subnet_pool")) != (str(self.block), self.values["subnet_pool"])


class Carver:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._prefixes = {pool.id: capacity(pool) for pool in draft.of_kind("subnet_pool")}
        self._free: dict[str, tuple[FreeBlocks, FreeBlocks]] = {}  # without and with what this plan frees
        self._shortages: dict[tuple[str, int], list[Wanted]] = defaultdict(list)

    def place(self, plots: list[Plot]) -> None:
        """Gives each plot its block, or refuses it."""
        draft = self._draft
        unheld = [plot for plot in plots if not self._keep(plot)]
        sound = [plot for plot in unheld if self._check_request(plot)]
        for plot in [plot for plot in sound if not self._name(plot)]:
            self._choose(plot)
        self._report_shortages()
        placed = sorted(
            (plot for plot in plots if plot.wanted.id not in draft.refused), key=lambda p: p.is_new
        )
        self._check_quotas(placed)
        self._check_affinity(placed)

    def _keep(self, plot: Plot) -> bool:
        held, spec, pool = plot.wanted.held, plot.wanted.spec, plot.pool
        if not held or not held["cidr"]:
            return False
        block = Block.parse(held["cidr"])
        if any(spec.get(name, held[name]) != held[name] for name in ("cidr", "prefixlen", "ip_version")):
            return False
        gateway = None if "cidr" in spec else spec.get("gateway_ip")
        moves_out = gateway and gateway != held["gateway_ip"] and not block.holds(gateway)
        if gateway and moves_out and ip_version(gateway) == block.version:
            return False  # it asks for the block around that gateway
        if pool and not self._in_pool(block, pool) and not self._lives_on(plot):
            return False
        if pool is None and "cidr" not in spec:
            return False
        claims = [(cidr_space(plot.network.id, block.version), block.first, block.last)]
        claims += [(space_of(pool), block.first, block.last)] if pool else []
        book = self._draft.book
        if any(book.planned.holder(claim) or book.standing.holder(claim) for claim in claims):
            return False
        for claim in claims:
            book.planned.add(claim, plot.wanted)
        plot.block = block
        plot.wanted.note(
            f"{block} is named in the file" if "cidr" in spec else f"it keeps {block}, which it holds"
        )
        return True

    def _in_pool(self, block: Block, pool: Resource) -> bool:
        same_family = block.version == pool.values["ip_version"]
        return same_family and self._prefixes[pool.id].covers(block.first, block.last)

    def _lives_on(self, plot: Plot) -> bool:
        """If so, a pool that drops its block is at fault; the subnet is not carved anew."""
        ids = (plot.wanted.id, plot.network.id, plot.values["subnet_pool"])
        same_parents = not plot.wanted.changes(plot.values, "network", "subnet_pool")
        return same_parents and not any(each in self._draft.rebuilt for each in ids)

    def _check_request(self, plot: Plot) -> bool:
        problem = _request_problem(plot.wanted.spec, plot.pool)
        if problem is None and plot.pool:
            problem = self._length_problem(plot, plot.pool)
        if problem:
            self._draft.report(plot.wanted, problem)
        return problem is None

    def _length_problem(self, plot: Plot, pool: Resource) -> Diagnostic | None:
        length, low, high = _length(plot, pool), pool.values["min_prefixlen"], pool.values["max_prefixlen"]
        if low <= length <= high:
            return None
        message = f"{self._draft.name(pool)} gives no /{length}"
        path = ("cidr" if "cidr" in plot.wanted.spec else "prefixlen",)
        return error("prefix-length", message, f"ask for a length from /{low} to /{high}", path=path)

    def _name(self, plot: Plot) -> bool:
        draft, wanted, pool = self._draft, plot.wanted, plot.pool
        if "cidr" in wanted.spec:
            block, path = Block.parse(wanted.spec["cidr"]), "cidr"
            wanted.note(f"{block} is named in the file")
        elif pool and (gateway := wanted.spec.get("gateway_ip")):
            block, path = Block.around(gateway, _length(plot, pool)), "gateway_ip"
            wanted.note(f"{block} is the block around the gateway that the file names")
        else:
            return False
        if pool and not self._in_pool(block, pool):
            message = f"{block} is not inside {draft.name(pool)}, which has {listed(pool.values['prefixes'])}"
            hint = "leave it out to get a free block, or add it to the pool's prefixes"
            draft.report(wanted, error("outside-pool", message, hint, path=(path,)))
        elif self._take(plot, block, path) and pool and self._hides_subnets(pool):
            message = f"this login can't see who else draws on {draft.name(pool)}, so {block} may be taken"
            draft.report(wanted, warning("prefix-not-checked", message, "leave cidr out", path=(path,)))
        return True

    def _take(self, plot: Plot, block: Block, *path: str) -> bool:
        draft = self._draft
        places = [(cidr_space(plot.network.id, block.version), plot.network)]
        places += [(space_of(plot.pool), plot.pool)] if plot.pool else []
        for space, place in places:
            if rival := draft.book.take((space, block.first, block.last), plot.wanted):
                theirs = describe_claim(draft.book.in_the_way((space, block.first, block.last)))
                message = f"{block} overlaps {theirs} of {rival.describe(draft.stack)} in {draft.name(place)}"
                hint = "give one of them another cidr"
                return not draft.report(plot.wanted, error("subnet-overlap", message, hint, path=path))
        plot.block = block
        return True

    def _hides_subnets(self, pool: Resource) -> bool:
        return not self._draft.capabilities.admin and bool(pool.values["shared"])

    def _choose(self, plot: Plot) -> None:
        draft, wanted, pool = self._draft, plot.wanted, plot.pool
        assert pool, "a subnet with neither cidr nor pool was refused"
        if self._hides_subnets(pool) or (draft.capabilities.remote and wanted.stack == AUTOMATIC):
            wanted.note(f"the cloud chooses the block, from {draft.name(pool)}")
            return
        version, length = pool.values["ip_version"], _length(plot, pool)
        fresh, every = self._free_blocks(pool)
        size = 1 << (BITS[version] - length)
        if (found := fresh.best_fit(size) or every.best_fit(size)) is None:
            draft.refused.add(wanted.id)
            self._shortages[pool.id, length].append(wanted)
            return
        block = Block(version, found[0], length)
        fresh.remove(block.first, block.last)
        every.remove(block.first, block.last)
        source = Block(version, found[0], BITS[version] - found[1].bit_length() + 1)
        wanted.note(f"{block} is cut from {source}, the smallest free block of {draft.name(pool)} that fits")
        self._take(plot, block)

    def _free_blocks(self, pool: Resource) -> tuple[FreeBlocks, FreeBlocks]:
        if pool.id not in self._free:
            fresh, released = self._draft.book.supply(
                space_of(pool), self._draft.unpromised(self._prefixes[pool.id], pool.id)
            )
            self._free[pool.id] = FreeBlocks(Intervals(fresh)), FreeBlocks(fresh | released)
        return self._free[pool.id]

    def _report_shortages(self) -> None:
        for (pool_id, length), waiting in self._shortages.items():
            pool, largest = self._draft.resources[pool_id], self._free[pool_id][1].largest
            longest = BITS[pool.values["ip_version"]] - largest.bit_length() + 1
            room = f"its largest free block is a /{longest}" if largest else "it is full"
            names = listed([wanted.address for wanted in waiting])
            wish = f"{len(waiting):,} more wanted, by {names}"
            message = f"{self._draft.name(pool)} has no free /{length}: {room}; {wish}"
            hint = "add a prefix to the pool, or ask for a smaller subnet with prefixlen or default_prefixlen"
            self._draft.report(waiting[0], error("pool-full", message, hint, path=("subnet_pool",)))

    def _check_quotas(self, plots: list[Plot]) -> None:
        """Quota is counted per project that owns the subnets: in addresses, or for IPv6 in /64s."""
        used: Counter[tuple[str, str]] = Counter()
        for subnet in self._draft.of_kind("subnet"):
            if subnet.values["subnet_pool"] and subnet.values["cidr"]:
                used[subnet.values["subnet_pool"], subnet.values["project"]] += Block.parse(
                    subnet.values["cidr"]
                ).size
        for plot in plots:
            pool, project = plot.pool, plot.values["project"]
            if not (pool and plot.block and (quota := pool.values["default_quota"])):
                continue
            unit, units = (1, "addresses") if plot.block.version == 4 else (1 << 64, "/64s")
            held = used[pool.id, project]
            gains = plot.is_new or plot.wanted.changes(plot.values, "project")
            if gains and held + plot.block.size > quota * unit:
                message = (
                    f"{self._draft.name(pool)} allows a project {quota:,} {units}; {project} holds "
                    f"{held / unit:,.10g} and wants {plot.block.size / unit:,.10g} more"
                )
                hint = "raise the pool's default_quota, or ask for a smaller subnet"
                self._draft.report(plot.wanted, error("pool-quota", message, hint, path=("subnet_pool",)))
            else:
                used[pool.id, project] += plot.block.size

    def _check_affinity(self, plots: list[Plot]) -> None:
        first: dict[tuple[str, int], tuple[str | None, str]] = {}
        for subnet in self._draft.of_kind("subnet"):
            family = (subnet.values["network"], subnet.values["ip_version"])
            first.setdefault(family, (subnet.values["subnet_pool"], self._draft.name(subnet)))
        for plot in plots:
            version = plot.block.version if plot.block else plot.values["ip_version"]
            source = plot.values["subnet_pool"]
            pool_id, other = first.setdefault((plot.network.id, version), (source, plot.wanted.address))
            if pool_id != source and (plot.is_new or plot.wanted.changes(plot.values, "network")):
                message = (
                    f"the IPv{version} subnets of {self._draft.name(plot.network)} must all come from "
                    f"one pool, or all from none, and {other} differs from this one"
                )
                hint = "give them the same subnet_pool, or use another network"
                self._draft.report(plot.wanted, error("pool-affinity", message, hint, path=("subnet_pool",)))


def start_plot(draft: Draft, wanted: Wanted) -> Plot | None:
    """Finds a subnet's network and pool. None if either is refused, or not the subnet's to use."""
    values = draft.start(wanted)
    network = draft.find("network", values["network"])
    pool = draft.find("subnet_pool", values["subnet_pool"]) if values["subnet_pool"] else None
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
        check_use(draft, wanted, project, pool, "subnet_pool")
    return None if wanted.id in draft.refused else Plot(wanted, values, network, pool)


def _length(plot: Plot, pool: Resource) -> int:
    spec = plot.wanted.spec
    if "cidr" in spec:
        return Block.parse(spec["cidr"]).prefixlen
    return int(spec["prefixlen"] if "prefixlen" in spec else pool.values["default_prefixlen"])


def _request_problem(spec: Values, pool: Resource | None) -> Diagnostic | None:
    """What is wrong with asking for a block that the subnet does not hold yet (SUB-1, POOL-3)."""
    if "cidr" not in spec and pool is None:
        return error("subnet-needs-cidr", "a subnet needs a cidr, a subnet_pool or both", "add one")
    if "cidr" in spec and "prefixlen" in spec:
        return error(
            "cidr-with-prefixlen", "cidr has a length already", "remove prefixlen", path=("prefixlen",)
        )
    if "cidr" not in spec and spec.get("allocation_pools"):
        message = "allocation_pools can't be placed before the block is known"
        return error("pools-without-cidr", message, "name the cidr too", path=("allocation_pools",))
    families = {"the pool": pool.values["ip_version"]} if pool else {}
    families |= {name: ip_version(spec[name]) for name in ("cidr", "gateway_ip") if spec.get(name)}
    families |= {"ip_version": spec["ip_version"]} if "ip_version" in spec else {}
    if len(set(families.values())) > 1:
        message = listed([f"{name} is IPv{version}" for name, version in families.items()])
        return error("family-mismatch", message, "a subnet has one family", path=(list(families)[-1],))
    return None
