"""What a plan relies on in other stacks. A saved plan is stale once any of it differs."""

from topoplan.planner.engine.claims.capacity import capacity, space_of
from topoplan.planner.engine.draft import Draft
from topoplan.planner.model.claims import segment_space
from topoplan.planner.model.plan import Change
from topoplan.planner.model.resources import Resource, Values

# Only what the planned values follow from: a new description or a grown range is no conflict.
_DECISIVE = {
    "segment_range": ("project",),
    "subnet_pool": ("project", "shared"),
    "network": ("project", "network_type", "physical_network", "segmentation_id", "shared", "external"),
    "subnet": ("cidr", "gateway_ip", "service_types", "ipv6_address_mode", "ipv6_ra_mode"),
    "security_group": ("project",),
    "router": ("project", "external_network"),
    "port": ("project", "network", "mac_address", "fixed_ips"),
    "server": ("project",),
    "floating_ip": (),
}
_SITE_SETTINGS = {
    "network": ("project_network_types", "mtu", "path_mtu", "physical_network_mtus", "geneve_header_size"),
    "subnet": ("dhcp_addresses",),
}


def relied_on(
    draft: Draft, standing: set[str], changes: list[Change], referred_to: set[str]
) -> dict[str, tuple[str, Values]]:
    built = [
        c.new for c in changes if c.new and c.new.kind in _SITE_SETTINGS and c.action in ("create", "replace")
    ]
    others = [draft.resources[each] for each in referred_to & standing]
    others += _ranges_drawn_on(draft, standing, [each for each in built if each.kind == "network"])
    found = {each.id: (draft.name(each), _decisive(draft, each)) for each in others}
    if built:
        site = draft.site.as_json()
        names = [
            name
            for kind, names in _SITE_SETTINGS.items()
            if any(e.kind == kind for e in built)
            for name in names
        ]
        found["site"] = ("the site", {name: site[name] for name in names})
    return dict(sorted(found.items()))


def _ranges_drawn_on(draft: Draft, standing: set[str], networks: list[Resource]) -> list[Resource]:
    taken: dict[str, list[int]] = {}
    for values in (each.values for each in networks if each.values["segmentation_id"]):
        space = segment_space(values["network_type"], values["physical_network"])
        taken.setdefault(space, []).append(values["segmentation_id"])
    return [
        each
        for each in draft.of_kind("segment_range")
        if each.id in standing
        and any(
            each.values["minimum"] <= number <= each.values["maximum"]
            for number in taken.get(space_of(each), ())
        )
    ]


def _decisive(draft: Draft, resource: Resource) -> Values:
    values = {name: resource.values[name] for name in _DECISIVE[resource.kind]}
    if resource.kind == "subnet":
        # Of the pools, all that matters is which of this stack's addresses lie outside them.
        outside = draft.book.planned.taken(space_of(resource)) - capacity(resource)
        values["allocation_pools"] = [f"{first:x}-{last:x}" for first, last in outside]
    return values
