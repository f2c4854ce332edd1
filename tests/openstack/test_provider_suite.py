"""One suite for every provider: on the ledger alone, and on the lab as an admin and as a member.

`converge` plans, applies, finds the planned values in the cloud, and plans again to find nothing.
"""

import pytest

from tests.openstack.driving import Stack, actions
from tests.openstack.stacks import SERVER, all_kinds, lan

on_lab = [pytest.mark.openstack, pytest.mark.both_backends]


@pytest.fixture(
    params=[
        pytest.param((None, None), id="local"),
        pytest.param(("admin", None), marks=on_lab, id="admin"),
        pytest.param(("alice", None), marks=on_lab, id="member"),
        pytest.param(("alice", "old_subnet_policy"), marks=pytest.mark.openstack, id="member-before-2024.2"),
    ]
)
def stack(request, cli, tmp_path):
    """Whatever a test builds, destroying it must leave the cloud as it was."""
    user, policy = request.param
    if policy:
        request.getfixturevalue(policy)
    if user is None:
        stack = Stack(cli, tmp_path / "shop", "shop", None)
    else:
        stack = request.getfixturevalue("stack_of")(user)
        stack.admin.add_flavor("m1.small")
    before = stack.admin and stack.admin.census()
    yield stack
    stack.destroy()
    assert stack.show()["resources"] == {}
    assert (stack.admin and stack.admin.census()) == before


def test_all_kinds_are_built_and_updated_in_place(stack):
    document = all_kinds(admin=stack.user != "alice")
    plan = stack.converge(document)
    assert plan["summary"]["create"] == (8 if stack.user == "alice" else 11)
    assert stack.show()["resources"]["server.web"]["addresses"][0].startswith("10.0.0.")

    for section in document.values():
        for key, body in section.items():
            body |= (
                {}
                if body.get("existing")
                else {
                    "description": f"The {key}",
                    "tags": ["green", "red"],
                    "name": f"{key}-2" if key != "public" else key,
                }
            )
    document["subnet_pools"]["inner"] |= {"prefixes": ["10.0.0.0/17", "10.8.0.0/16"], "default_quota": 4096}
    document["networks"]["app"]["mtu"] = 1400
    document["subnets"]["app"] |= {
        "allocation_pools": [{"start": "10.0.0.2", "end": "10.0.0.99"}],
        "dns_nameservers": ["1.1.1.1", "9.9.9.9"],
        "host_routes": [{"destination": "192.168.0.0/16", "nexthop": "10.0.0.254"}],
    }
    document["security_groups"]["web"] |= {"rules": [{"protocol": "icmp"}], "default_egress": False}
    document["ports"]["vip"] |= {"security_groups": ["default"], "allowed_address_pairs": []}
    document["servers"]["web"] |= {
        "flavor": "m1.small",
        "metadata": {"role": "web"},
        "security_groups": ["default", "web"],
    }
    document["floating_ips"]["www"] |= {"server": None, "port": "vip"}
    assert set(actions(stack.converge(document)).values()) == {"update"}


def test_a_replaced_network_keeps_its_server_and_router(stack):
    document = all_kinds(admin=stack.user != "alice")
    stack.converge(document)
    before = stack.show()["resources"]["server.web"]["interfaces"]

    done = actions(stack.converge(None, "--replace", "network.app"))
    assert (done["subnet.app"], done["port.vip"], done["server.web"]) == ("replace", "replace", "update")
    assert stack.show()["resources"]["server.web"]["interfaces"] == before

    document["subnets"]["app"]["cidr"] = "10.0.7.0/24"
    assert actions(stack.converge(document))["server.web"] == "update"
    assert stack.show()["resources"]["floating_ip.www"]["fixed_ip_address"].startswith("10.0.7.")


@pytest.mark.has_gateway
def test_a_gateway_comes_off_and_goes_on_again(stack):
    document = all_kinds(admin=stack.user != "alice")
    document = {name: document[name] for name in ("subnet_pools", "networks", "subnets")}
    for router in ({"external_network": "public"}, {}, {"external_network": "public"}):
        stack.converge(document | {"routers": {"edge": router}})


def test_interfaces_are_attached_and_detached_in_place(stack):
    document = lan(servers={"web": SERVER | {"networks": ["app"]}})
    document["ports"]["vip"]["device_owner"] = "compute:spare"
    stack.converge(document)
    for networks in ([{"port": "vip"}, "app", {"network": "app", "fixed_ip": "10.0.0.77"}], ["app"], "none"):
        document["servers"]["web"]["networks"] = networks
        assert actions(stack.converge(document)) == {"server.web": "update"}


def test_a_replaced_server_keeps_its_addresses_and_declared_port(stack):
    document = lan(servers={"web": SERVER | {"networks": [{"port": "vip"}, "app"], "user_data": "one"}})
    stack.converge(document)
    before = stack.show()["resources"]["server.web"]["interfaces"]
    document["servers"]["web"]["user_data"] = "two"
    assert actions(stack.converge(document)) == {"server.web": "replace"}
    assert stack.show()["resources"]["server.web"]["interfaces"] == before


def test_ports_swap_addresses_and_resources_move(stack):
    def pinned(address):
        return {"network": "app", "fixed_ips": [{"ip_address": address}]}

    stack.converge(lan(ports={"a": pinned("10.0.0.10"), "b": pinned("10.0.0.11")}))
    stack.converge(lan(ports={"a": pinned("10.0.0.11"), "b": pinned("10.0.0.10")}))
    moved = {"a": pinned("10.0.0.11"), "c": pinned("10.0.0.10") | {"moved_from": "b", "name": "b"}}
    assert actions(stack.converge(lan(ports=moved))) == {"port.c": "move"}


def test_ipv6_addresses_follow_from_the_mac(stack):
    document = lan(routers={"edge": {"subnets": ["app"]}}, servers={"web": SERVER | {"networks": ["app"]}})
    stack.converge(document)
    slaac = {"network": "app", "cidr": "fd00:1::/64", "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
    document["subnets"] |= {"slaac": slaac, "plain": {"network": "app", "cidr": "fd00:2::/64"}}
    document["routers"]["edge"]["subnets"] += ["slaac", "plain"]
    document["ports"]["late"] = {"network": "app"}
    stack.converge(document)
    assert len(stack.show()["resources"]["port.late"]["addresses"]) == 3

    del document["subnets"]["slaac"]
    document["routers"]["edge"]["subnets"].remove("slaac")
    stack.converge(document)


def test_what_neutron_would_fill_in_can_be_left_empty(stack):
    stack.converge("""
networks: {bare: {port_security_enabled: false}}
subnets:
  closed: {network: bare, cidr: 10.1.0.0/24, gateway_ip: null, allocation_pools: [], enable_dhcp: false}
  typed: {network: bare, cidr: 10.2.0.0/24, service_types: ["compute:nova", "network:distributed"]}
security_groups:
  one: {default_egress: false, rules: [{remote_group: two}]}
  two: {rules: [{remote_group: one}, {remote_group: default}, {protocol: icmp, ethertype: IPv6}]}
ports: {unaddressed: {network: bare, fixed_ips: [], device_owner: "compute:nova"}}
servers: {typed: {image: cirros, flavor: m1.tiny, networks: [bare]}}
""")
    assert stack.show()["resources"]["server.typed"]["addresses"][0].startswith("10.2.0.")
