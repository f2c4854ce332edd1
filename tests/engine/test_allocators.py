"""The allocators, held against naive models made of sets."""

from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topoplan import planner
from topoplan.planner.engine.intervals import Intervals
from topoplan.planner.engine.ipam import Asker, Hashed, Sequential
from topoplan.planner.engine.subnets.blocks import FreeBlocks

numbers = st.integers(0, 63)
spans = st.lists(st.tuples(numbers, numbers), max_size=6)


def members(pairs):
    return {number for first, last in pairs for number in range(first, last + 1)}


@given(spans, spans)
def test_intervals_behave_as_sets(one, other):
    a, b, set_a, set_b = Intervals(one), Intervals(other), members(one), members(other)
    assert (members(a | b), members(a & b), members(a - b)) == (set_a | set_b, set_a & set_b, set_a - set_b)
    assert a == Intervals.of(set_a)
    assert a.size == len(set_a)
    for number in range(65):
        assert (number in a) == (number in set_a)
        assert a.next_from(number) == min((each for each in set_a if each >= number), default=None)


@given(spans, spans)
def test_removing_from_intervals(start, removals):
    intervals, model = Intervals(start), members(start)
    for first, last in map(sorted, removals):
        intervals.remove(first, last)
        model -= members([(first, last)])
        assert intervals == Intervals.of(model)


def naive_best_fit(free, size):
    def is_free(first, length):
        return members([(first, first + length - 1)]) <= free

    blocks = [(length, first) for length in (1, 2, 4, 8, 16, 32, 64) for first in range(0, 64, length)]
    maximal = [
        (n, first) for n, first in blocks if is_free(first, n) and not is_free(first - first % (2 * n), 2 * n)
    ]
    return min(((length, first) for length, first in maximal if length >= size), default=None)


@given(spans, st.lists(st.sampled_from([1, 2, 4, 8, 16]), max_size=10))
def test_best_fit(start, sizes):
    blocks, free = FreeBlocks(Intervals(start)), members(start)
    for size in sizes:
        found = blocks.best_fit(size)
        assert (found and found[::-1]) == naive_best_fit(free, size)
        if found:
            blocks.remove(found[0], found[0] + size - 1)
            free -= members([(found[0], found[0] + size - 1)])


@given(st.sets(numbers, min_size=1), st.sets(numbers), st.text(max_size=4))
def test_drivers(free, taken, name):
    pools, asker = sorted(free | taken), Asker("shop", f"server.{name}", 0)
    start = asker.digest() % len(pools)
    arguments = (Intervals.of(free), Intervals.of(pools), asker)
    assert Sequential().choose(*arguments) == min(free)
    assert Hashed().choose(*arguments) == next(each for each in pools[start:] + pools if each in free)


def lowest_free(room, held, named, wanting):
    """Held values stay, named ones come next, and then the lowest: those freed by this very plan last."""
    given = {key: held[key] for key in wanting if key in held} | named
    free = sorted(set(room) - set(given.values()), key=lambda each: (each in held.values(), each))
    newcomers = sorted(set(wanting) - given.keys())
    return given | dict(zip(newcomers, free, strict=False)) if len(newcomers) <= len(free) else None


def addresses(cidr):
    block = ip_network(cidr)
    room = [int(each) for each in list(block.hosts())[2 if block.version == 4 else 1 :]]

    def stack(keys, named):
        ports = {
            f"k{key}": {"network": "n"}
            | ({"fixed_ips": [{"ip_address": str(ip_address(named[key]))}]} if key in named else {})
            for key in keys
        }
        return f"networks: {{n: {{}}}}\nsubnets: {{s: {{network: n, cidr: '{cidr}'}}}}\nports: {ports}"

    return room, stack, "port", lambda values: int(ip_address(values["addresses"][0]))


def vlans():
    place = {"network_type": "vlan", "physical_network": "p"}
    ranges = {"high": place | {"minimum": 30, "maximum": 33}, "low": place | {"minimum": 7, "maximum": 10}}

    def stack(keys, named):
        networks = {
            f"k{key}": place | {"segmentation_id": named[key]} if key in named else {} for key in keys
        }
        return f"segment_ranges: {ranges}\nnetworks: {networks}"

    return [7, 8, 9, 10, 30, 31, 32, 33], stack, "network", lambda values: values["segmentation_id"]


@pytest.mark.parametrize(
    "subject", [addresses("10.0.0.0/28"), addresses("fd00::/125"), vlans()], ids=["v4", "v6", "vlan"]
)
@settings(max_examples=25)
@given(data=st.data())
def test_a_stack_gets_what_the_naive_model_gives(tmp_path_factory, subject, data):
    room, stack, kind, value_of = subject
    directory, held = tmp_path_factory.mktemp("stack"), {}
    for _ in range(3):
        keys = data.draw(st.sets(st.integers(1, 13), max_size=len(room) + 1))
        unheld = sorted(set(room) - {held[key] for key in keys if key in held})
        named = (
            {max(keys): data.draw(st.sampled_from(unheld))}
            if keys and unheld and max(keys) not in held
            else {}
        )
        (directory / "main.yaml").write_text(stack(keys, named))
        expected = lowest_free(room, held, named, keys)
        if expected is None:
            assert [each.code for each in planner.plan(directory).errors][:1] in (
                ["subnet-full"],
                ["no-segment-id"],
            )
        else:
            plan = planner.apply(directory, allow_mass_delete=True)
            held = {int(key[1:]): value_of(values) for key, values in plan.resources(kind).items()}
            assert held == expected
