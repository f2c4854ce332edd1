"""The `site` block and ml2_conf.ini."""

from dataclasses import replace

import pytest

from tests.config.stacks import SAMPLES
from topoplan.planner.model.site import DefaultRange, Site

STACK = "site: {ml2_conf: etc/ml2.ini}"
SAMPLE = Site(
    type_drivers=("flat", "geneve", "gre", "vlan", "vxlan"),
    project_network_types=("vxlan", "vlan"),
    physical_networks=("physnet1", "physnet2", "public"),
    flat_networks=("public",),
    default_ranges=(
        DefaultRange("geneve", None, 8000, 8999),
        DefaultRange("gre", None, 9000, 9999),
        DefaultRange("vlan", "physnet1", 100, 199),
        DefaultRange("vlan", "physnet2", 1, 4094),
        DefaultRange("vxlan", None, 1, 1000),
    ),
    mtu=9000,
    path_mtu=1600,
    physical_network_mtus={"physnet1": 1500, "public": 1400},
    geneve_header_size=38,
)
INI = (SAMPLES / "ml2_conf.ini").read_text()


@pytest.mark.parametrize(
    ("clean", "written"),
    [
        ("", ""),
        (" = ", "="),
        (" = ", ": "),
        (" = ", "\t=\t"),
        ("\n", "\n  "),
        ("project_network_types = ", "tenant_network_types = flat, "),
        ("project_network_types = ", "tenant_network_types = gre\nproject_network_types = "),
        ("vxlan,vlan", '"VXLAN, vlan,"'),
        ("199,physnet2", "199,\n    physnet2"),
        ("= physnet1:100:199,physnet2", "=\n\tphysnet1:100:199\n\t# the second rack\n\tphysnet2"),
        ("physnet1:100:199", "physnet1:0150:199,physnet1:100:160"),
        ("1:1000", "1:1000  # enough for now"),
        ("1:1000", "1:1000\n; vni_ranges = 1:5\n[ovs]\nvni_ranges = other\n[ml2_type_vxlan]"),
        ("path_mtu", "[securitygroup]\nenable_ipset = true\n[ml2]\npath_mtu"),
    ],
)
def test_ml2_conf_is_read_as_people_write_it(read, clean, written):
    assert clean in INI
    result = read(STACK, {"etc/ml2.ini": INI.replace(clean, written)})
    assert (result.desired.site, result.diagnostics) == (SAMPLE, [])


def test_empty_values_state_nothing(read):
    text = "[ml2]\noverlay_ip_version =\npath_mtu =\nphysical_network_mtus =\n[ml2_type_vxlan]\nvni_ranges ="
    result = read(STACK, {"etc/ml2.ini": text})
    assert (result.desired.site, result.diagnostics) == (Site(), [])


@pytest.mark.parametrize(("value", "flat"), [("*", ("*",)), ("", ()), ("b, a", ("a", "b"))])
def test_flat_networks_may_be_any_none_or_some(read, value, flat):
    site = read(STACK, {"etc/ml2.ini": f"[ml2_type_flat]\nflat_networks = {value}"}).desired.site
    assert site.flat_networks == flat


def test_the_keys_of_the_block_win(read):
    stack = "site: {ml2_conf: ml2.ini, mtu: 1500, physical_networks: a, default_ranges: [], ipam: Hashed}"
    assert read(stack, {"ml2.ini": INI}).desired.site == replace(
        SAMPLE, mtu=1500, physical_networks=("a",), flat_networks=None, default_ranges=(), ipam="hashed"
    )


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("network_vlan_ranges = physnet1:100-199", "invalid-ml2-conf", "NAME:MIN:MAX"),
        ("network_vlan_ranges = a:1:2 b:3:4", "invalid-ml2-conf", "commas"),
        ("network_vlan_ranges = physnet1 physnet2", "invalid-ml2-conf", "commas"),
        ("network_vlan_ranges = physnet1:100:4095", "invalid-ml2-conf", "1 to 4094"),
        ("network_vlan_ranges = physnet1:199:100", "invalid-ml2-conf", "lower id first"),
        ("network_vlan_ranges = \u201cphysnet1\u201d", "pasted-character", "smart quotes"),
        ("network_vlan_ranges = {{ ranges }}", "unrendered-template", "{{ ranges }}"),
        ("network_vlan_ranges physnet1", "invalid-ml2-conf", "option = value"),
        ("<<<<<<< HEAD", "merge-conflict", "marker"),
        ("vni_ranges = 1:10", "ignored-option", "[ml2_type_vxlan]"),
    ],
)
def test_a_fault_in_ml2_conf_is_named_at_its_line(read, line, code, cause):
    found = read(STACK, {"etc/ml2.ini": f"[ml2_type_vlan]\n{line}\n"}).says(code, 2, cause)
    assert (found.file, found.source) == ("etc/ml2.ini", line)


def test_the_last_of_a_repeated_option_counts_with_a_warning(read):
    result = read(STACK, {"etc/ml2.ini": "[ml2]\npath_mtu = 1500\n[ml2]\npath_mtu = 9000"})
    result.says("ignored-option", 4, "line 2")
    assert result.desired.site.path_mtu == 9000


def test_the_wrong_file_is_refused_without_being_quoted(read):
    result = read(STACK, {"etc/ml2.ini": "[database]\npassword hunter2"})
    assert "hunter2" not in repr(result.says("invalid-ml2-conf", None, "no [ml2]"))


def test_a_missing_file_is_reported_at_the_line_that_names_it(read):
    assert read(STACK).says("unreadable-file", 1, "etc/ml2.ini").file == "main.yaml"


@pytest.mark.parametrize(
    ("span", "cause"),
    [
        ("network_type: vlan, minimum: 1, maximum: 2", "needs `physical_network`"),
        ("network_type: gre, physical_network: a, minimum: 1, maximum: 2", "has no `physical_network`"),
        ("network_type: vxlan, minimum: 1, maximum: 16777216", "16777215"),
        ("network_type: vxlan, minimum: 2, maximum: 1", "backward"),
    ],
)
def test_a_default_range_obeys_the_rules_of_ranges(read, span, cause):
    read(f"site:\n  default_ranges:\n    - {{{span}}}").says("invalid-default-range", 3, cause)
