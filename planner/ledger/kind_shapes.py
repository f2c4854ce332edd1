"""The shape of each kind's stored values. What a cloud may have yet to choose is optional."""

from typing import Any

from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.resources import Resource
from topoplan.planner.model.shapes import (
    ADDRESS,
    BOOLEAN,
    CIDR,
    IP_VERSION,
    LINE,
    MAC,
    NAME,
    NOTES,
    TEXT,
    Shape,
    integer,
    list_of,
    mapping_of,
    matching,
    one_of,
    optional,
    record,
)
from topoplan.planner.model.site import SEGMENT_LIMITS

SEGMENT_ID = integer(0, max(SEGMENT_LIMITS.values()))
_PREFIXLEN = integer(0, 128)
_IPV6_MODE = optional(one_of("slaac", "dhcpv6-stateful", "dhcpv6-stateless"))
_FIXED_IPS = list_of(record(subnet=optional(NAME), ip_address=optional(ADDRESS)))


def _address_or_cidr(value: Any) -> Any:
    return (CIDR if isinstance(value, str) and "/" in value else ADDRESS)(value)


def _values(kind: str, **own: Shape) -> Shape:
    common = {
        "name": LINE,
        "project": optional(TEXT) if kind == "segment_range" else TEXT,
        "description": TEXT,
        "tags": list_of(TEXT),
        "protect": BOOLEAN,
    }
    return record(**{name: (common | own)[name] for name in KINDS[kind].defaults})


_RULE = record(
    direction=one_of("ingress", "egress"),
    ethertype=one_of("IPv4", "IPv6"),
    protocol=optional(TEXT),
    port_range_min=optional(integer(0, 65535)),
    port_range_max=optional(integer(0, 65535)),
    remote_ip_prefix=optional(CIDR),
    remote_group=optional(NAME),
)

_OWN: dict[str, dict[str, Shape]] = {
    "segment_range": {
        "network_type": one_of(*SEGMENT_LIMITS),
        "physical_network": optional(NAME),
        "minimum": SEGMENT_ID,
        "maximum": SEGMENT_ID,
        "shared": BOOLEAN,
    },
    "subnet_pool": {
        "prefixes": list_of(CIDR),
        "ip_version": IP_VERSION,
        "default_prefixlen": _PREFIXLEN,
        "min_prefixlen": _PREFIXLEN,
        "max_prefixlen": _PREFIXLEN,
        "default_quota": optional(integer(0, 2**64)),
        "shared": BOOLEAN,
        "is_default": BOOLEAN,
    },
    "network": {
        "network_type": optional(one_of(*SEGMENT_LIMITS, "flat", "local")),
        "physical_network": optional(NAME),
        "segmentation_id": optional(SEGMENT_ID),
        "mtu": optional(integer()),
        "shared": BOOLEAN,
        "external": BOOLEAN,
        "is_default": BOOLEAN,
        "port_security_enabled": BOOLEAN,
    },
    "subnet": {
        "network": NAME,
        "cidr": optional(CIDR),
        "subnet_pool": optional(NAME),
        "prefixlen": optional(_PREFIXLEN),
        "ip_version": IP_VERSION,
        "gateway_ip": optional(ADDRESS),
        "allocation_pools": optional(list_of(record(start=ADDRESS, end=ADDRESS))),
        "enable_dhcp": BOOLEAN,
        "dhcp_addresses": list_of(ADDRESS),
        "dns_nameservers": list_of(ADDRESS),
        "host_routes": list_of(record(destination=CIDR, nexthop=ADDRESS)),
        "service_types": list_of(TEXT),
        "ipv6_address_mode": _IPV6_MODE,
        "ipv6_ra_mode": _IPV6_MODE,
        "router": optional(NAME),
    },
    "security_group": {"rules": list_of(_RULE), "default_egress": BOOLEAN},
    "router": {
        "external_network": optional(NAME),
        "external_fixed_ips": _FIXED_IPS,
        "enable_snat": optional(BOOLEAN),
        "subnets": list_of(NAME),
        "interface_ips": _FIXED_IPS,
    },
    "port": {
        "network": NAME,
        "fixed_ips": _FIXED_IPS,
        "mac_address": optional(MAC),
        "device_owner": TEXT,
        "security_groups": list_of(NAME),
        "allowed_address_pairs": optional(
            list_of(record(ip_address=_address_or_cidr, mac_address=optional(MAC)))
        ),
        "port_security_enabled": BOOLEAN,
    },
    "server": {
        "image": TEXT,
        "flavor": TEXT,
        "interfaces": list_of(
            record(network=NAME, port=optional(NAME), mac_address=optional(MAC), fixed_ips=_FIXED_IPS)
        ),
        "key_name": optional(TEXT),
        "user_data": optional(matching("sha256:[0-9a-f]{64}", "a digest")),
        "availability_zone": optional(TEXT),
        "metadata": mapping_of(TEXT),
        "security_groups": list_of(NAME),
    },
    "floating_ip": {
        "network": NAME,
        "subnet": optional(NAME),
        "floating_ip_address": optional(ADDRESS),
        "server": optional(NAME),
        "port": optional(NAME),
        "fixed_ip_address": optional(ADDRESS),
        "fixed_subnet": optional(NAME),
        "router": optional(NAME),
    },
}

_VALUES = {kind: _values(kind, **own) for kind, own in _OWN.items()}
_ENVELOPE = record(
    id=NAME, stack=NAME, kind=one_of(*KINDS), key=NAME, values=lambda values: values, cloud=NOTES
)


def parse_resource(fields: Any) -> Resource:
    resource = Resource(**_ENVELOPE(fields))
    resource.values = _VALUES[resource.kind](resource.values)
    return resource
