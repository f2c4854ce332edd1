import pytest

from tests.config.stacks import LINE, network, server, subnet


@pytest.mark.parametrize(
    ("stack", "written", "meant"),
    [
        (network, "provider:network_type", "network_type"),
        (network, "provider:physical_network", "physical_network"),
        (network, "provider:segmentation_id", "segmentation_id"),
        (network, "router:external", "external"),
        (network, "tenant_id", "project"),
        (network, "vlan_id", "segmentation_id"),
        (network, "MTU", "mtu"),
        (subnet, "service_type", "service_types"),
        (subnet, "dhcp", "enable_dhcp"),
        (subnet, "enable_dchp", "enable_dhcp"),
        (subnet, "gateway-ip", "gateway_ip"),
        (server, "nics", "networks"),
        (server, "key_pair", "key_name"),
        (server, "prevent_destroy", "protect"),
    ],
)
def test_an_unknown_key_gets_the_one_that_was_meant(read, stack, written, meant):
    read(stack(f"{written}: x")).says("unknown-key", LINE, f"`{written}`", f"did you mean `{meant}`?")


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("segment_ranges: {r: {network_type: gre, min: 1, maximum: 2}}", "did you mean `minimum`?"),
        ("{network: {a: }, ports: {p: {network: a}}}", "did you mean `networks`?"),
        ("site: {tenant_network_types: [vlan]}", "did you mean `project_network_types`?"),
        ("security_groups: {g: {rules: [{ports: 80-90}]}}", "`port_range_min: 80`"),
        ("networks: {a: {subnets: {s: {}}}}", "left margin"),
        ("networks: {a: {mtu:1400}}", "space after the colon"),
        ("networks: {a: {description: one, two}}", "a comma ends a value"),
        ("resources: {a: {}}", "section of its own"),
        ("size: large", ".vars.yaml"),
    ],
)
def test_one_slip_is_one_error_with_its_fix(read, text, hint):
    read(text).says("unknown-key", 1, hint)


def test_a_key_of_a_later_version_names_that_version(read):
    read("networks: {a: {count: 2}}").says("needs-version", 1, "1.2")


@pytest.mark.parametrize(
    ("attributes", "hint"),
    [
        ("network: backedn", "did you mean `backend`?"),
        ("network: BACKEND", "did you mean `backend`?"),
        ("network: network.backend", "write `backend`"),
        ("network: ssh", "the key of a security group"),
        ("network: zzz", "existing: true"),
        ("network: backend, security_groups: [defualt]", "did you mean `default`?"),
    ],
)
def test_a_mistyped_reference_gets_the_nearest_key(read, attributes, hint):
    text = f"networks: {{backend: , frontend: }}\nsecurity_groups: {{ssh: }}\nports: {{p: {{{attributes}}}}}"
    read(text).says("unknown-reference", 3, hint)


@pytest.mark.parametrize("written", ["xenant-1234-net", "tenant-1234-nte"])
def test_the_nearest_is_found_among_thousands(read, written):
    networks = "".join(f"  tenant-{number}-net:\n" for number in range(3000))
    text = f"ports: {{p: {{network: {written}}}}}\nnetworks:\n{networks}"
    read(text).says("unknown-reference", 1, "`tenant-1234-net`")
