"""The schema, not YAML 1.1, decides what a value means."""

import pytest

from tests.config.stacks import LINE, network, server, subnet


@pytest.mark.parametrize(
    ("stack", "line", "expected"),
    [
        *((network, f"name: {text}", text) for text in ("no", "24.10", "0100", "1e3", "2024-01-02", "12:30")),
        (network, 'name: "null"', "null"),
        (network, "name: !!str null", "null"),
        (network, "name: ${HOME}", "${HOME}"),
        (network, "name: ไทย\u200bไทย", "ไทย\u200bไทย"),
        (network, 'description: "\u201cmeant\u201d"', "\u201cmeant\u201d"),
        (network, "description: Bob\u2019s 5\xa0kg", "Bob\u2019s 5\xa0kg"),
        *((network, f"mtu: {text}", 1400) for text in ("01400", '"1400"', "+1400", "1400.0")),
        *((network, f"shared: {text}", True) for text in ("yes", "True", "ON", '"true"')),
        *((network, f"shared: {text}", False) for text in ("no", "FALSE", "off")),
        (network, "network_type: VLAN", "vlan"),
        (network, "tags: web", ["web"]),
        (network, "tags: [b, a, b, 1.10]", ["1.10", "a", "b"]),
        (subnet, "gateway_ip: null", None),
        (subnet, "gateway_ip: 2001:DB8:0::0001", "2001:db8::1"),
        (subnet, "dns_nameservers: 1.1.1.1", ["1.1.1.1"]),
        (subnet, "dns_nameservers: [9.9.9.9, 1.1.1.1]", ["9.9.9.9", "1.1.1.1"]),
        (subnet, "dns_nameservers:\n      - 2001:db8::", ["2001:db8::"]),
        (subnet, "allocation_pools: []", []),
        (
            subnet,
            "allocation_pools: {start: 1.0.0.1, end: 1.0.0.2}",
            [{"start": "1.0.0.1", "end": "1.0.0.2"}],
        ),
        (subnet, "service_types: [network:floatingip]", ["network:floatingip"]),
        (server, 'metadata: {1: 1.10, on: no, e: ""}', {"1": "1.10", "on": "no", "e": ""}),
    ],
)
def test_a_value_takes_the_type_of_its_key(read, stack, line, expected):
    result = read(stack(line))
    key = line.partition(":")[0]
    [value] = [spec[key] for spec in result.specs.values() if key in spec]
    assert (value, type(value), result.diagnostics) == (expected, type(expected), [])


@pytest.mark.parametrize("text", ["52:54:00:12:34:5A", "52-54-00-12-34-5a", "5254.0012.345a", "52540012345A"])
def test_a_mac_has_one_spelling(read, text):
    specs = read(f"networks: {{a: }}\nports: {{p: {{network: a, mac_address: {text}}}}}").specs
    assert specs["port.p"]["mac_address"] == "52:54:00:12:34:5a"


@pytest.mark.parametrize(
    ("text", "cidr", "codes"),
    [
        ("10.0.0.0/255.255.0.0", "10.0.0.0/16", []),
        ("10.0.0.7", "10.0.0.7/32", []),
        ("2001:DB8:0::/64", "2001:db8::/64", []),
        ("10.0.0.7/24", "10.0.0.0/24", ["host-bits"]),
    ],
)
def test_a_cidr_has_one_spelling(read, text, cidr, codes):
    result = read(f"subnet_pools:\n  p:\n    prefixes: {text}")
    assert (result.specs["subnet_pool.p"]["prefixes"], result.codes) == ([cidr], codes)


@pytest.mark.parametrize(
    ("stack", "line", "code", "cause"),
    [
        (subnet, "gateway_ip: 010.0.0.1", "invalid-address", "leading zeros"),
        (subnet, "gateway_ip: 10.0.0.01", "invalid-address", "leading zeros"),
        (subnet, "gateway_ip: 10.0.1", "invalid-address", "not an IP address"),
        (subnet, "gateway_ip: 10.0.0.1/24", "invalid-address", "without a prefix length"),
        (subnet, "gateway_ip: none", "invalid-address", "`gateway_ip: null`"),
        (subnet, "gateway_ip: ${GATEWAY}", "invalid-address", "${var.name}"),
        (subnet, 'gateway_ip: "{{ gateway }}"', "invalid-address", "not rendered"),
        (subnet, "dns_nameservers: 1.1.1.1, 8.8.8.8", "ambiguous-list", "[a, b]"),
        (subnet, 'dns_nameservers: ["::1", "0::1"]', "duplicate-item", "same as item 1"),
        (subnet, "allocation_pools: 10.0.0.5-10.0.0.9", "wrong-type", "{start: ..., end: ...}"),
        (
            subnet,
            "host_routes: {destination: 10.1.0.1/16, nexthop: 10.0.0.2}",
            "route-host-bits",
            "10.1.0.0/16",
        ),
        (subnet, "enable_dhcp: 1", "wrong-type", "true or false"),
        *((network, f"mtu: {text}", "wrong-type", "decimal") for text in ("1,400", "1.400", "0x10", "1_400")),
        (network, "mtu: -1", "invalid-value", "at least 0"),
        (network, "network_type: vxlna", "invalid-value", "did you mean `vxlan`?"),
        (network, "name: [a]", "wrong-type", "must be text"),
        (network, 'name: ""', "invalid-value", "is empty"),
        (network, "name: >\n      app", "invalid-value", "line break"),
        (network, f"name: {'x' * 256}", "invalid-value", "at most 255"),
        (network, 'name: "{{ name }}"', "invalid-value", "not rendered"),
        (network, "tags: \u2013 a\n      \u2013 b", "ambiguous-list", "plain hyphen"),
        (server, "metadata: {role:web}", "wrong-type", "space after the colon"),
        (server, "metadata: {note: one, two}", "empty-value", "left out"),
        (server, f"user_data: {'é' * 30000}", "invalid-value", "60,000 bytes"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:40],
)
def test_a_doubtful_value_is_not_guessed_at(read, stack, line, code, cause):
    assert read(stack(line)).says(code, LINE, cause).address


@pytest.mark.parametrize(
    "text", ["10/8", "10.0.0.0/33", "10.0.0.0/2_4", "10.0.0.0/024", "10.0.0.0 /8", "true"]
)
def test_what_is_no_cidr_is_refused(read, text):
    read(f"subnet_pools:\n  p:\n    prefixes: {text}").says("invalid-address", 3, text)


@pytest.mark.parametrize(
    "body",
    [
        "100-199",
        "{network_type: vxlan, range: 100-199}",
        "{network_type: vxlan, minimum: 100:199, maximum: 199}",
    ],
)
def test_a_span_in_one_value_is_told_its_two_keys(read, body):
    [found] = read(f"segment_ranges:\n  r: {body}").diagnostics
    assert "`minimum: 100` and `maximum: 199`" in found.hint


def test_rules_that_differ_only_in_spelling_are_one(read):
    rules = "[{protocol: 06}, {protocol: 6, direction: INGRESS, ethertype: ipv4}, {protocol: Any}, {}]"
    specs = read(f"security_groups: {{g: {{rules: {rules}}}}}").specs
    assert sorted(str(rule["protocol"]) for rule in specs["security_group.g"]["rules"]) == ["6", "None"]


def test_a_null_is_as_good_as_left_out(read):
    assert read("networks:\n  a:\n  b: {mtu: ~, tags: null}\nsubnets:\nsite:").specs == {
        "network.a": {},
        "network.b": {},
    }


def test_merged_mappings_yield_to_earlier_ones_and_to_own_keys(read):
    specs = read("""
        x-one: &one {mtu: 1, name: one}
        x-two: &two {mtu: 2, name: two, shared: yes}
        networks:
          a: {name: own, <<: [*one, *two]}
          b: *one
    """).specs
    assert specs == {
        "network.a": {"mtu": 1, "name": "own", "shared": True},
        "network.b": {"mtu": 1, "name": "one"},
    }


def test_every_error_of_form_comes_in_one_run_at_the_line_to_fix(read):
    result = read("""\
        x-base: &base
          mtu: large
        networks:
          a: {<<: *base}
          b: {colour: red}
        subnets:
          a:
            cidr: 10.0.0.0/24
            dns_nameservers:
              - 1.1.1.1
              - one.one
        ports:
          p: {network: c}
    """)
    assert [(found.line, found.code, found.address) for found in result.diagnostics] == [
        (2, "wrong-type", "network.a"),
        (5, "unknown-key", "network.b"),
        (7, "missing-key", "subnet.a"),
        (11, "invalid-address", "subnet.a"),
        (13, "unknown-reference", "port.p"),
    ]
    assert result.diagnostics[3].source == "      - one.one"
