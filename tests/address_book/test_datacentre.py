"""examples/datacentre."""

import re
import shutil
from collections import Counter
from ipaddress import ip_network
from itertools import pairwise
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "datacentre"


@pytest.fixture
def datacentre(stack):
    shutil.copytree(EXAMPLE, stack.directory, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".topoplan"))
    return stack


def test_it_is_short_and_names_no_block_below_the_top():
    text = "".join(file.read_text("utf-8") for file in EXAMPLE.rglob("*.yaml"))
    assert len(text.splitlines()) < 150
    assert sorted(re.findall(r"(?:[0-9.]+\.0|[0-9a-f:]+::)/[0-9]+", text)) == [
        *("10.0.0.0/12", "10.0.0.0/8", "2001:db8::/32", "2001:db8::/40")
    ]


def test_its_hosts_are_what_the_import_writes(datacentre):
    hosts = datacentre.directory / "hosts.yaml"
    expected = hosts.read_text("utf-8")
    hosts.unlink()
    assert (
        datacentre.apply().run("import", "--from-csv", "hosts.csv", "--stack", "datacentre").stdout
        == expected
    )


def test_adding_a_rack_changes_nothing_else(datacentre):
    main = datacentre.apply().directory / "main.yaml"
    subnets = datacentre.json("list", "subnets")["resources"]
    assert set(Counter((each["network"], each["ip_version"]) for each in subnets).values()) == {1}
    blocks = sorted((each["ip_version"], ip_network(each["cidr"])) for each in subnets)
    assert len(blocks) == 3 * 12 * 3 * 2
    assert not any(one.overlaps(other) for (_, one), (_, other) in pairwise(blocks))
    # The first in order, where values that were worked out anew would shift all the others.
    main.write_text(main.read_text().replace("bern: {racks: [1..12]}", "bern: {racks: [0..12]}"))
    actions = datacentre.actions()
    assert (len(actions), set(actions.values())) == (11, {"create"})
    assert all(".site/bern/rack/0/" in address for address in actions)
