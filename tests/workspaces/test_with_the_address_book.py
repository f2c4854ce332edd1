"""Reservations and workspaces, where the site has unique prefixes and pools lie within pools."""

import pytest

from tests.workspaces.repository import PLATFORM, TEAM, ports

UNIQUE = PLATFORM + "site: {unique_prefixes: [10.0.0.0/8]}\n"
OWN_POOL = TEAM.replace("{existing: true}", "{prefixes: [10.0.0.0/16], default_prefixlen: 24, name: own}")
INNER = """
subnet_pools: {corp: {existing: true}, inner: {parent: corp, prefixlen: 20, default_prefixlen: 24}}
networks: {app: {}}
subnets: {app: {network: app, subnet_pool: inner}}
"""


def named(cidr):
    return f"networks: {{app: {{}}}}\nsubnets: {{app: {{network: app, cidr: {cidr}}}}}\n"


def cidr_in(plan):
    return next(each["after"]["cidr"] for each in plan["changes"] if each["address"] == "subnet.app")


@pytest.fixture
def book(repo):
    repo.has(platform=UNIQUE).apply_all()
    return repo


def test_a_reserved_block_is_unique_on_every_network(book):
    assert cidr_in(book.json("plan", book.write("blue", TEAM), "--reserve", "pr-1")) == "10.0.0.0/24"
    assert cidr_in(book.json("plan", book.write("green", OWN_POOL))) == "10.0.1.0/24"
    assert book.said("error", "plan", book.write("red", named("10.0.0.128/25"))) == (
        "prefix-not-unique: 10.0.0.128/25 overlaps 10.0.0.0/24 of the reservation pr-1 "
        "(for subnet.app of stack blue), within the site's unique_prefixes"
    )
    assert cidr_in(book.json("apply", "blue", "--auto-approve")) == "10.0.0.0/24"


def test_a_saved_plan_is_stale_once_its_block_is_reserved_on_another_network(book):
    book.run("plan", book.write("blue", TEAM), "--out", "blue.plan")
    book.run("plan", book.write("red", named("10.0.0.0/25")), "--reserve", "pr-1")
    assert "stale" in book.said("error", "apply", "--plan", "blue.plan", "--auto-approve")


def test_an_inner_pool_gets_its_reserved_block(book):
    first, second = (book.json("plan", book.write(each, INNER), "--reserve", each) for each in ("a", "b"))
    assert (cidr_in(first), cidr_in(second)) == ("10.0.0.0/24", "10.0.16.0/24")
    pinned = INNER.replace("prefixlen: 20", "prefixes: [10.0.16.0/20]")
    assert "the reservation b" in book.said("error", "plan", book.write("c", pinned))
    (found,) = book.json("who", "10.0.20.0/24")["matches"]
    assert (found["holder"], found["reservation"]) == ("subnet_pool.inner", "b")
    book.run("state", "release", "a")
    assert book.json("apply", "b", "--auto-approve")["changes"] == second["changes"]


def test_validate_lets_a_later_stack_name_what_an_earlier_one_would_choose(repo):
    repo.has(platform=UNIQUE, blue=TEAM, red=named("10.0.0.0/24"))
    assert "prefix-not-unique" in repo.said("warning", "validate", "--all")


def test_an_overlap_from_before_the_sites_turn_stays_and_later_blocks_are_claimed(on_either):
    twice = named("10.0.0.0/24")
    on_either.has(blue=twice, red=twice, platform=UNIQUE, green=TEAM, teal=TEAM).apply_all()
    cidrs = [on_either.show(each)["subnet.app"]["cidr"] for each in ("blue", "red", "green", "teal")]
    assert cidrs == ["10.0.0.0/24", "10.0.0.0/24", "10.0.1.0/24", "10.0.2.0/24"]


def test_next_passes_over_reservations_and_who_names_them(book):
    book.run("plan", book.write("blue", TEAM), "--reserve", "pr-1")
    book.run("plan", book.write("shop", ports("web")), "--reserve", "pr-2")
    suppliers = ("subnet_pool.corp", "subnet.backbone", "segment_range.vlans")
    assert [book.json("next", each)["value"] for each in suppliers] == ["10.0.1.0/24", "172.16.0.4", "102"]

    def who(value):
        names = ("status", "holder", "stack", "reservation")
        return [tuple(map(each.get, names)) for each in book.json("who", value)["matches"]]

    assert who("172.16.0.3") == [("reserved", "port.web", "shop", "pr-2")]
    assert who("10.0.0.0/24") == who("10.0.0.77") == [("reserved", "subnet.app", "blue", "pr-1")]
    assert who("101") == [("reserved", "network.app", "blue", "pr-1")]
    assert "port.web (reserved as pr-2)" in book.run("who", "172.16.0.3").stdout
