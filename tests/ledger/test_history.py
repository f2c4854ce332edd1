import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.ledger.teams import PLATFORM, servers


def story(teams, *arguments):
    applies = teams.json("history", *arguments)["applies"]
    return [f"{each['number']} {c['action']} {c['address']}" for each in applies for c in each["changes"]]


def holders(teams, value, *arguments):
    found = teams.json("history", "--value", value, *arguments)["holders"]
    return [(each["stack"], each["address"], each["until"] is None) for each in found]


def test_an_apply_is_recorded_with_time_user_commit_version_and_changes(teams, monkeypatch):
    monkeypatch.setenv("TOPOPLAN_USER", "ada")
    teams.populate()
    git = ["git", "-C", teams.root / "shop", "-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "Grow"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    for _ in range(2):  # the second changes nothing
        teams.apply("shop", servers(flavor="large"))

    _, created, updated = teams.json("history")["applies"]
    assert created["commit"] is None
    assert created["changes"][0]["after"] == teams.show("shop")["server.web"] | {"flavor": "small"}
    assert abs(datetime.fromisoformat(updated.pop("time")) - datetime.now(UTC)) < timedelta(minutes=10)
    change = {"address": "server.web", "action": "update", "moved_from": None, "because": None}
    change |= {"before": {"flavor": "small"}, "after": {"flavor": "large"}}
    who = {"user": "ada", "host": created["host"], "commit": commit}
    assert updated == {"number": 3, "stack": "shop", "serial": 2, "version": "1.1", "changes": [change]} | who
    assert teams.run("history", "--limit", 1).stdout.partition(" UTC  ")[2].splitlines() == [
        f"stack shop, by ada@{created['host']}, commit {commit[:12]}, format 1.1",
        "  update  server.web",
        '            flavor: "small" -> "large"',
    ]


def test_an_address_covers_its_instances_in_every_stack_unless_one_is_named(teams):
    teams.populate()
    teams.apply("lab", servers(count=2))
    teams.apply("qa", servers("web2"))
    assert story(teams, "server.web") == [
        "2 create server.web",
        "3 create server.web[1]",
        "3 create server.web[2]",
    ]
    assert story(teams, "server.web[1]") == ["2 create server.web", "3 create server.web[1]"]
    assert story(teams, "server.web", "--stack", "shop") == ["2 create server.web"]
    assert story(teams, "server.web[1]", "--limit", 1) == ["3 create server.web[1]"]
    assert teams.run("history", "server.w%").stdout == "No apply is recorded.\n"


def test_a_resource_is_followed_back_through_its_moves(teams):
    teams.populate()
    teams.apply("lab", servers())
    teams.apply("shop", servers("app", moved_from="web"))
    teams.apply("shop", servers("api", moved_from="app"))
    teams.apply("shop", servers("web"))
    assert story(teams, "server.api") == [
        "2 create server.web",
        "4 update server.app",
        "5 update server.api",
        "6 delete server.api",
    ]
    assert holders(teams, "172.16.0.3") == [("shop", f"server.{key}", False) for key in ("web", "app", "api")]


def test_changes_to_the_site_are_recorded(teams):
    for site in ("site: {mtu: 9000}\n", "site: {mtu: 8000}\n", ""):
        teams.apply("platform", f"{site}security_groups: {{web: {{}}}}")
    assert story(teams, "site") == ["1 create site", "2 update site", "3 delete site"]
    assert "mtu: 9000 -> 8000" in teams.run("history", "site").stdout


def test_an_address_that_changed_hands_has_each_holder_with_the_times_of_their_applies(teams):
    teams.populate()
    teams.apply("shop", servers(flavor="large"))
    teams.run("destroy", "shop", "--auto-approve")
    teams.apply("lab", servers("probe"))
    times = [each["time"] for each in teams.json("history")["applies"]]
    assert teams.json("history", "--value", "172.16.0.3")["holders"] == [
        {
            "value": "172.16.0.3",
            "stack": "shop",
            "address": "server.web",
            "since": times[1],
            "until": times[3],
        },
        {"value": "172.16.0.3", "stack": "lab", "address": "server.probe", "since": times[4], "until": None},
    ]
    assert holders(teams, "172.16.0.3", "--stack", "shop") == [("shop", "server.web", False)]
    assert holders(teams, "172.16.0.3", "--limit", 1) == [("lab", "server.probe", True)]
    last = teams.run("history", "--value", "172.16.0.3").stdout.splitlines()[-1]
    assert last.split() == ["172.16.0.3", "server.probe", "lab", times[4][:10], times[4][11:19], "UTC", "now"]


def test_every_sort_of_value_is_found_however_it_is_written(teams):
    teams.apply("platform", PLATFORM + "  v6: {network: backbone, cidr: '2001:db8::/64'}")
    teams.apply("shop", servers())
    web = teams.show("shop")["server.web"]
    mac = web["interfaces"][0]["mac_address"]
    expected = {
        "network.backbone": ["100", "vlan:100", "VLAN:physnet1:100", "vlan 100 on physnet1"],
        "subnet.backbone": ["172.16.0.0/16", "172.16.9.0/24", "172.16.0.2"],
        "server.web": [mac, mac.upper().replace(":", "-"), web["addresses"][1].upper()],
        None: ["101", "vxlan:100", "vlan:physnet:100", "172.16.0.4", "10.0.0.0/8"],
    }
    for address, values in expected.items():
        for value in values:
            assert [each[1] for each in holders(teams, value)] == ([address] if address else []), value


def test_text_is_short_and_harmless_to_a_terminal(on_sqlite, monkeypatch):
    monkeypatch.setenv("TOPOPLAN_USER", "\x1b[2Jada\n#9")
    on_sqlite.apply("platform", PLATFORM)
    on_sqlite.apply("shop", servers(count=60))
    text = on_sqlite.run("history", "--stack", "shop").stdout
    assert "\x1b" not in text
    assert text.splitlines()[1] == "  create  server.web[1]  (172.16.0.3)"
    assert text.splitlines()[51:] == ["  and 10 more (10 create); name an address, or use --format json"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["servers.web"], "history-address"),
        (["172.16.0.3"], "history-address"),
        (["server.\0"], "history-address"),
        ([""], "history-address"),
        (["--value", "172.16.0"], "history-value"),
        (["--value", ""], "history-value"),
        (["--stack", "shpo"], "unknown-stack"),
        (["server.web", "--value", "100"], "not both"),
        (["--limit", "0"], "usage"),
        (["--state", "elsewhere.db"], "ledger-missing"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(on_sqlite, arguments, said):
    on_sqlite.populate()
    assert said in on_sqlite.refusal("history", *arguments)
