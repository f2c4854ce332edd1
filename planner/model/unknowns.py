"""Which attributes a cloud has yet to choose, or does not show."""

from topoplan.planner.model.resources import Resource, Values
from topoplan.planner.model.site import SEGMENT_LIMITS


def _is_open(fixed_ips: list[Values]) -> bool:
    return any(each["ip_address"] is None for each in fixed_ips)


def unknown_attributes(resource: Resource) -> tuple[str, ...]:
    values = resource.values
    unknown: dict[tuple[str, ...], object] = {}
    match resource.kind:
        case "network":
            network_type = values["network_type"]
            unknown = {
                ("network_type",): network_type is None,
                ("physical_network",): network_type in (None, "vlan") and not values["physical_network"],
                ("segmentation_id",): network_type in (None, *SEGMENT_LIMITS)
                and not values["segmentation_id"],
                ("mtu",): values["mtu"] is None,
            }
        case "subnet":
            unknown = {("cidr", "gateway_ip", "allocation_pools"): values["cidr"] is None}
        case "router":
            unknown = {
                ("external_fixed_ips", "addresses"): _is_open(values["external_fixed_ips"]),
                ("interface_ips",): _is_open(values["interface_ips"]),
            }
        case "port":
            unknown = {
                ("fixed_ips", "addresses"): _is_open(values["fixed_ips"]),
                ("mac_address",): values["mac_address"] is None,
            }
        case "server":
            interfaces = values["interfaces"]
            no_address = any(_is_open(each["fixed_ips"]) for each in interfaces)
            no_mac = any(each["mac_address"] is None for each in interfaces)
            unknown = {("interfaces",): no_address or no_mac, ("addresses",): no_address}
        case "floating_ip":
            linked = values["server"] or values["port"]
            unknown = {
                ("subnet",): values["subnet"] is None,
                ("floating_ip_address", "addresses"): values["floating_ip_address"] is None,
                ("fixed_ip_address",): linked and values["fixed_ip_address"] is None,
            }
    return tuple(name for names, is_unknown in unknown.items() if is_unknown for name in names)
