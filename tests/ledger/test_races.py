from collections import Counter

import pytest

from tests.ledger.teams import PLATFORM, servers
from topoplan.planner.ledger import Ledger

# No network is shared, so that `auto` finds none. The transit subnet serves every router's gateway.
PROVIDER = """
project: admin
segment_ranges:
  vlans: {network_type: vlan, physical_network: physnet1, minimum: 100, maximum: 199}
subnet_pools:
  tenants: {prefixes: [10.0.0.0/16], default_prefixlen: 24, shared: true, is_default: true}
networks:
  public: {network_type: flat, physical_network: public, external: true, is_default: true}
  common: {project: common}
subnets:
  public: {network: public, cidr: 203.0.113.0/24, enable_dhcp: false}
  common: {network: common, cidr: 172.16.0.0/24}
"""
TEAM = """
project: common
subnet_pools: {tenants: {existing: true}}
networks: {common: {existing: true}, own: {}}
subnets: {own: {network: own, subnet_pool: tenants}}
servers:
  web: {count: 3, image: debian, flavor: small, networks: [common, own]}
"""
AUTO = "  job: {project: batch, image: debian, flavor: small, networks: auto}\n"


def all_succeed(processes):
    said = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), said


def test_sixteen_stacks_at_once_share_a_subnet_a_pool_a_range_and_a_topology(teams):
    teams.apply("platform", PROVIDER)
    stacks = [teams.write(f"team{number}", TEAM + AUTO * (number % 2)).name for number in range(16)]
    # They all plan from the same ledger and queue for its lock, so fifteen of them lose the race.
    with Ledger(teams.state).write("starter", 1):
        processes = [teams.start("apply", stack, "--auto-approve", "--lock-timeout", 600) for stack in stacks]
        for process in processes:
            assert any(line.startswith("Waiting") for line in process.stderr)
    all_succeed(processes)

    shown = [teams.show(stack) for stack in stacks]
    held = Counter(value for each in shown for resource in own(each) for value in values_of(resource))
    assert (len(held), set(held.values())) == (16 * (2 + 3 * 2) + 8, {1})
    automatic = [{a: r for a, r in each.items() if "[batch]" in a} for each in shown[1::2]]
    assert automatic[0].keys() == {"network.auto[batch]", "subnet.auto_v4[batch]", "router.auto[batch]"}
    assert automatic == [automatic[0]] * 8
    assert not held.keys() & {value for resource in automatic[0].values() for value in values_of(resource)}
    assert teams.json("state", "verify")["resources"] == 6 + 16 * 5 + 8 + 3
    for stack in stacks:
        teams.run("plan", stack, "--detailed-exitcode")


def own(shown):
    return [resource for address, resource in shown.items() if "[batch]" not in address]


def values_of(resource):
    return filter(
        None, [*resource.get("addresses", ()), resource.get("cidr"), resource.get("segmentation_id")]
    )


def test_two_first_runs_at_once(teams):
    body = "networks: {own: {}}"
    all_succeed(
        [teams.start("apply", teams.write(stack, body), "--auto-approve") for stack in ("one", "two")]
    )
    assert teams.json("state", "verify")["stacks"] == 2


@pytest.mark.parametrize(
    ("body", "value"),
    [
        (servers(), "172.16.0.3"),
        ("networks: {own: {}}", "vlan 101"),
        (
            "subnet_pools: {tenants: {existing: true}}\nnetworks: {own: {network_type: local}}\n"
            "subnets: {own: {network: own, subnet_pool: tenants}}",
            "10.0.0.0/24",
        ),
    ],
    ids=["address", "segment", "prefix"],
)
def test_a_saved_plan_that_loses_a_race_names_the_value_and_the_winner(teams, body, value):
    teams.apply("platform", PLATFORM)
    teams.run("plan", teams.write("tortoise", body), "--out", "tortoise.plan")
    teams.apply("hare", body)
    before = teams.export()
    said = teams.refusal("apply", "--plan", "tortoise.plan")
    assert [word for word in ("plan-stale", value, "stack hare") if word not in said] == [], said
    assert teams.export() == before


def test_a_saved_plan_outlives_what_does_not_concern_it_and_holds_no_password(teams):
    teams.apply("platform", PLATFORM)
    teams.run("plan", teams.write("shop", servers()), "--out", "shop.plan")
    teams.apply("lab", "networks: {own: {}}")
    teams.apply("platform", PLATFORM)
    teams.run("apply", "--plan", "shop.plan")
    assert teams.show("shop")["server.web"]["addresses"] == ["172.16.0.3"]
    assert Ledger(teams.state).display in (saved := (teams.root / "shop.plan").read_text())
    assert "topoplan:" not in saved
    assert "plan-stale" in teams.refusal("apply", "--plan", "shop.plan")


@pytest.mark.parametrize("first", ["borrower", "lender"])
def test_of_a_borrower_and_a_destroying_lender_only_the_first_succeeds(teams, first):
    teams.apply("platform", PLATFORM)
    teams.run("plan", teams.write("shop", servers()), "--out", "borrower")
    teams.run("plan", "platform", "--destroy", "--out", "lender")
    teams.run("apply", "--plan", first)
    said = teams.refusal("apply", "--plan", "lender" if first == "borrower" else "borrower")
    assert ("stack shop" if first == "borrower" else "backbone") in said
    teams.run("state", "verify")


def test_a_topology_is_not_deleted_under_a_stack_that_has_just_joined_it(teams):
    teams.apply("platform", PROVIDER)
    teams.apply("early", "servers:\n" + AUTO)
    teams.run("plan", "early", "--destroy", "--out", "early.plan")
    teams.apply("late", "servers:\n" + AUTO)
    assert "plan-stale" in teams.refusal("apply", "--plan", "early.plan")
    teams.run("destroy", "early", "--auto-approve")
    assert "network.auto[batch]" in teams.show("late")
    teams.run("destroy", "late", "--auto-approve")
    assert teams.json("state", "verify")["resources"] == 6


def test_versions_says_which_stacks_use_which_format(teams):
    teams.apply("platform", PLATFORM)
    (teams.write("legacy", "") / "main.yaml").write_text("stack: legacy\nnetworks: {own: {}}")
    teams.run("apply", "legacy", "--auto-approve")
    assert teams.json("versions")["stacks"] == {"legacy": "1.0", "platform": "1.1"}
