"""Text that a cloud refuses is an error there, and a warning on the ledger."""

import json

import pytest

from tests.support.stacks import codes

REFUSED = [
    ("servers", "metadata", {"app.kubernetes.io/name": "web"}, "has '/', which Nova refuses in a key"),
    ("servers", "metadata", {"caf\xe9": "web"}, "has '\xe9'"),
    ("servers", "metadata", {"note": "\N{ROCKET}"}, "the metadata value of note has U+1F680"),
    ("servers", "description", "one\ntwo", "has a line break"),
    ("servers", "tags", ["Cafe", "caf\xe9"], "takes the tags Cafe and caf\xe9 for the same"),
    ("networks", "tags", ["\N{ROCKET}"], "a tag has U+1F680"),
    ("networks", "name", "left\u202eright", "the unprintable character U+202E"),
    ("networks", "name", "a\tb", "the unprintable character U+0009"),
    ("networks", "name", "app\xa0", "starts or ends with a space"),
    ("networks", "description", "\N{ROCKET}", "the description has U+1F680"),
]


def declared(section, name, value):
    body = {"image": "a", "flavor": "b", "networks": "none"} if section == "servers" else {}
    return f"{section}:\n  one: {json.dumps(body | {name: value}, ensure_ascii=False)}"


@pytest.mark.parametrize(("section", "name", "value", "words"), REFUSED)
def test_it_is_refused_for_a_cloud_and_warned_of_once_on_the_ledger(stack, section, name, value, words):
    body = declared(section, name, value)
    found = stack.write(body, "provider: openstack").json("plan", "--no-refresh")["diagnostics"][-1]
    assert (found["severity"], found["code"], found["line"]) == ("error", "not-storable", 4)
    assert words in found["message"]

    stack.write(body)
    assert (
        codes(stack.json("validate"), "warning") == codes(stack.json("plan"), "warning") == ["not-storable"]
    )
    assert stack.apply().json("plan")["diagnostics"] == []


def test_what_a_cloud_takes_gets_no_warning(stack):
    network = {"name": "\u65e5\xa0\u672c", "description": "one\ntwo", "tags": ["a", "A", "a/b"]}
    stack.write(
        f"networks: {json.dumps({'app': network})}", declared("servers", "metadata", {"a b:c-d_e.F": "1\n2"})
    )
    assert stack.json("plan")["diagnostics"] == []


def test_the_warning_stays_out_of_users_snapshots(topoplan, stack):
    plan = topoplan.plan(stack.write(declared(*REFUSED[0][:3])).directory)
    assert (plan.diagnostics, "warning" in repr(plan)) == ([], False)
