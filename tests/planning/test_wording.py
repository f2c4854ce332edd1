"""Plans and warnings that must name the right cause."""

import pytest

GROUPED = """
networks: {app: {}}
subnets: {app: {network: app, cidr: 10.0.0.0/24}}
security_groups: {strict: {}}
ports: {nic: {network: app, security_groups: [%s]}}
servers: {db: {image: debian, flavor: small, networks: [{port: nic}], security_groups: [strict]}}
"""
ROUTED = """
networks: {public: {external: true}}
routers: {edge: {external_network: public}}
subnets:
  v4: {network: public, cidr: 192.0.2.0/24}
"""


@pytest.fixture
def run(cli, tmp_path):
    def with_files(command, text, *options, ini=""):
        (tmp_path / "main.yaml").write_text(text)
        (tmp_path / "ml2.ini").write_text(f"[ml2]\n{ini}")
        return cli(*command.split(), tmp_path, *options)

    return with_files


@pytest.mark.parametrize(("of_port", "codes"), [("strict", []), ("default", ["groups-unused"])])
def test_a_servers_groups_are_unused_only_if_its_port_lacks_them(run, of_port, codes):
    found = run("plan", GROUPED % of_port, "--format", "json").json["diagnostics"]
    assert [each["code"] for each in found] == codes


def test_a_router_is_told_its_own_key_for_addresses(run):
    assert run("apply --auto-approve", ROUTED).exit_code == 0
    grown = ROUTED + '  v6: {network: public, cidr: "2001:db8::/64"}'
    (found,) = run("plan", grown, "--format", "json").json["diagnostics"]
    assert found["hint"] == "to give it one, list both subnets in `external_fixed_ips`"


def test_empty_type_drivers_are_blamed_for_a_network_without_a_type(run):
    text, ini = (
        "{site: {ml2_conf: ml2.ini}, networks: {app: {}}}",
        "type_drivers =\ntenant_network_types = vxlan",
    )
    (found,) = run("plan", text, "--format", "json", ini=ini).json["diagnostics"]
    assert found["message"].startswith("the site's type_drivers has no type")


def test_a_setting_that_was_not_stated_differs_from_an_empty_one(run):
    assert run("apply --auto-approve", "site: {ml2_conf: ml2.ini}").exit_code == 0
    shown = run("plan", "site: {ml2_conf: ml2.ini}", ini="tenant_network_types =").stdout
    assert "project_network_types  not stated -> none" in shown
