"""`usage` and `graph`, for an address plan and for many stacks."""

import pytest

from tests.integrations.browser import parse
from tests.integrations.programs import run
from tests.support.stacks import codes

PLATFORM = """
    site: {unique_prefixes: [10.0.0.0/8]}
    subnet_pools:
      corp: {prefixes: [10.0.0.0/16], excluded: [10.0.128.0/17]}
      teams: {parent: corp, prefixes: [10.0.64.0/18], default_prefixlen: 29, shared: true}
    segment_ranges: {vlans: {network_type: vlan, physical_network: physnet1, minimum: 1, maximum: 100}}
"""
OFFICE = """
    networks: {a: {network_type: local}}
    subnets:
      office: {network: a, cidr: 10.0.0.0/24, reserve: {first: 3}}
      link: {network: a, cidr: 192.0.2.0/31, gateway_ip: null, enable_dhcp: false}
      named: {network: a, cidr: 192.0.2.8/29, allocation_pools: [], enable_dhcp: false}
    ports:
      switch: {for_each: [2, 3], network: a, fixed_ips: [{ip_address: "10.0.0.${each.key}"}]}
      end: {count: 2, network: a, fixed_ips: [{subnet: link}]}
      one: {network: a, fixed_ips: [{ip_address: 192.0.2.10}]}
"""
TEAM = """
    subnet_pools: {teams: {existing: true}}
    networks: {tier: {count: 2}}
    subnets: {tier: {count: 2, network: tier, subnet_pool: teams}}
    routers: {core: {subnets: ["tier[*]"]}}
    servers:
      web: {count: %d, networks: ["tier[1]"]}
      db: {networks: ["tier[2]"]}
"""


@pytest.fixture
def office(stacks):
    stacks("platform").apply(PLATFORM)
    return stacks("office").apply(OFFICE)


@pytest.fixture
def company(stacks):
    platform = stacks("platform").apply(PLATFORM)
    teams = [stacks(f"team{number}").apply(TEAM % (4 if number == 7 else 1)) for number in range(1, 9)]
    return platform, teams[0]


def rows(stack, *options):
    return {each["address"]: each for each in stack.json("usage", *options)["usage"]}


def test_a_static_part_counts_and_a_link_is_exempt(office):
    found = rows(office)
    assert [found["subnet.office"][name] for name in ("used", "capacity", "percent")] == [1, 251, 100]
    assert found["subnet.office"]["static"] == {"capacity": 2, "used": 2, "free": 0, "percent": 100}
    assert [found["subnet.named"][name] for name in ("used", "capacity", "percent")] == [1, 5, 20]
    assert (found["subnet.link"]["percent"], found["subnet.link"]["exempt"]) == (100, True)
    result = office.run("usage", "--fail-above", "90")
    assert [line.split()[2] for line in result.stdout.splitlines() if "%" in line] == ["subnet.office"]
    assert (result.exit_code, result.stderr.count("too-full")) == (1, 1)


def test_an_option_or_a_tag_exempts(office):
    assert office.run("usage", "--fail-above", "90", "--exempt", "subnet.off*").exit_code == 0
    assert office.run("usage", "--fail-above", "90", "--exempt", "subnet.off").exit_code == 1
    result = office.apply(OFFICE.replace("3}}", "3}, tags: [usage-exempt]}")).run(
        "usage", "--fail-above", "90"
    )
    assert (result.exit_code, result.stdout) == (0, "Nothing is more than 90% full.\n")
    assert list(rows(office, "--tag", "usage-exempt")) == ["subnet.office"]


def test_a_pool_counts_what_it_must_cut_around(office):
    corp = rows(office)["subnet_pool.corp"]
    assert (corp["used"], corp["capacity"]) == (2**14 + 256, 2**15)
    assert (
        "10.0.0.0/24   subnet.office of stack office (not from this pool)"
        in office.run("usage", "subnet_pool.corp").stdout
    )


def test_sorting_and_filters(office):
    assert list(rows(office, "--kind", "subnet", "--sort", "fullest")) == [
        "subnet.office",
        "subnet.named",
        "subnet.link",
    ]
    assert list(rows(office, "--above", "40")) == ["subnet.office", "subnet_pool.corp"]
    assert office.run("usage", "--project", "lost").stdout == "Nothing fits these filters.\n"


def test_many_stacks_print_the_fullest_first_and_count_the_rest(company):
    lines = company[0].run("usage").stdout.splitlines()
    assert lines[1].split()[:3] == ["100%", "team7", "subnet.tier[1]"]
    assert lines[21] == "  and 6 more, at 40% or less: --all lists them"
    assert lines[-1] == "1 of 19 is more than 90% full."
    assert company[0].run("usage", "--all").stdout.count("%") == 19


def test_the_page_starts_with_the_pools_as_a_tree_and_links_to_every_card(company):
    page = parse(company[0].run("usage", "--format", "html").stdout)
    tree = page.all("nav")[0]
    outer, inner = tree.all("details")
    assert (outer.all("a")[0].text, inner.all("a")[0].text) == ("subnet_pool.corp", "subnet_pool.teams")
    assert (outer.all("details"), len(inner.all("a"))) == ([inner], 17)
    links = {each.attributes["href"] for nav in page.all("nav") for each in nav.all("a")}
    assert links == {f"#{each.attributes['id']}" for each in page.all("article")}
    assert page.all("article")[0].all("code")[0].text == "10.0.0.0/16"


def labels(stack, *options):
    return [each["label"] for each in stack.json("graph", *options)["nodes"]]


def test_a_stack_of_pools_and_ranges_is_drawn_with_what_draws_on_them(company):
    platform, team = company
    suppliers = ["segment_range.vlans", "subnet_pool.corp", "subnet_pool.teams"]
    assert labels(platform) == [*suppliers, "16 networks of 8 stacks", "16 subnets of 8 stacks"]
    by_stack = [f"2 subnets of stack team{number}" for number in range(1, 9)]
    assert labels(platform, "--only", "subnet_pool.teams") == [*suppliers[1:], *by_stack]
    assert labels(team, "--view", "pools")[:3] == [f"{each} of stack platform" for each in suppliers]
    assert "<svg" in run("dot", "-Tsvg", stdin=platform.run("graph", "--format", "dot").stdout)


def test_a_part_has_what_is_above_and_below_it(company):
    team = company[1]
    part = ["network.tier[2]", "subnet.tier[2]", "router.core", "server.db"]
    assert labels(team, "--only", "network.tier[2]") == labels(team, "--only", "server.db") == part
    assert codes(team.json("graph", "--only", "server.bd")) == ["unknown-address"]
