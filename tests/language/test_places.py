"""An error gives the line where the user wrote it and the instance that it arose in, once."""

import pytest

LAN = "networks: {app: {}}\nsubnets: {app: {network: app, cidr: 10.0.0.0/16}}"


def only_error(stack):
    (found,) = (each for each in stack.json("plan")["diagnostics"] if each["severity"] == "error")
    return found


@pytest.mark.parametrize(
    ("body", "code", "address"),
    [
        (
            'network: app, fixed_ips: [{ip_address: "10.0.${each.key + 255}.9"}]',
            "invalid-address",
            "port.p[1]",
        ),
        (
            'network: app, fixed_ips: [{ip_address: "10.9.${1 if each.key else 2}.9"}]',
            "address-outside-subnet",
            "port.p[1]",
        ),
        (
            'network: app, fixed_ips: [{ip_address: "fd00::${each.key}"}]',
            "address-outside-subnet",
            "port.p[1]",
        ),
        ('network: "net${each.key}"', "unknown-reference", "port.p[1]"),
        (
            'network: app, allowed_address_pairs: [{ip_address: "${this.name}"}]',
            "invalid-address",
            "port.p[1]",
        ),
        ("network: app, colour: red", "unknown-key", "port.p"),
    ],
)
def test_a_thousand_instances_with_one_fault_are_one_error(newest, body, code, address):
    found = only_error(newest.write(LAN, f"ports:\n  p: {{count: 1000, {body}}}"))
    assert (found["code"], found["address"], found["line"]) == (code, address, 6)


@pytest.mark.parametrize(
    ("block", "code", "address"),
    [
        ("ports: {p: {network: ap}}", "unknown-reference", "port.team/1/p"),
        (
            "ports: {p: {network: app, fixed_ips: [{ip_address: 10.9.0.1}]}}",
            "address-outside-subnet",
            "port.team/1/p",
        ),
        ("ports: {p: {network: app, description: '${var.typo}'}}", "unknown-variable", "port.team/1/p"),
        ("variables: {a: '${var.a}'}", "variable-cycle", "module.team[1]"),
    ],
)
def test_so_are_a_thousand_modules(newest, block, code, address):
    newest.write(LAN, "modules: {team: {source: team, count: 1000}}").files(
        {"team/a.yaml": f"x-a: b\n{block}"}
    )
    found = only_error(newest)
    assert (found["code"], found["address"], found["file"], found["line"]) == (
        code,
        address,
        "team/a.yaml",
        2,
    )


@pytest.mark.parametrize("value", ["mtu: big", "mtu: 9000"])
def test_a_fault_in_an_override_points_at_the_override(newest, value):
    found = only_error(
        newest.write(f"networks:\n  lan:\n    count: 2\n    mtu: 1400\n    overrides:\n      2: {{{value}}}")
    )
    assert (found["address"], found["line"]) == ("network.lan[2]", 8)


def test_a_variable_that_a_module_lacks_points_at_its_block(newest):
    newest.write("modules:\n  site: {source: site}").files({"site/a.yaml": "variables: {cidr: null}"})
    found = only_error(newest)
    assert (found["code"], found["address"], found["file"], found["line"]) == (
        "missing-variable",
        "module.site",
        "main.yaml",
        4,
    )


@pytest.mark.parametrize(
    ("written", "hint"),
    [
        ("routers: {r: {routs_to: []}}", "it takes"),
        ("networks: {n: {shared_by: a}}", "it takes"),
        ("networks: {n: {sharde: true}}", "did you mean `shared`?"),
        ("networks: {n: {foreach: [a]}}", "did you mean `for_each`?"),
    ],
)
def test_only_what_is_close_is_suggested(newest, written, hint):
    assert only_error(newest.write(written))["hint"].startswith(hint)
