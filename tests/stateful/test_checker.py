"""The checker must be able to say no."""

import pytest

from tests.stateful.checker import check_steps

STACK = """
version: "1.1"
networks: {public: {external: true}, app: {}}
subnets:
  public: {network: public, cidr: 203.0.113.0/28}
  app: {network: app, cidr: 10.0.0.0/24}
routers:
  edge: {external_network: public, subnets: [app]}
ports:
  a: {network: app, fixed_ips: [{ip_address: 10.0.0.%d}]}
  b: {network: app, fixed_ips: [{ip_address: 10.0.0.%d}]}
floating_ips:
  www: {network: public, port: a}
"""


@pytest.fixture
def swap(cli, tmp_path):
    states = []
    for numbers in ((7, 8), (8, 7)):
        (tmp_path / "main.yaml").write_text(STACK % numbers)
        plan = cli("apply", "--auto-approve", "--format", "json", cwd=tmp_path).json
        states.append(cli("show", "--format", "json", cwd=tmp_path).json["resources"])
    assert [(step["op"], step["address"]) for step in plan["steps"]] == [
        ("detach", "floating_ip.www"),
        ("detach", "port.a"),
        ("detach", "port.b"),
        ("attach", "port.a"),
        ("attach", "port.b"),
        ("attach", "floating_ip.www"),
    ]
    return states[0], plan, states[1]


@pytest.mark.parametrize(
    ("order", "complaint"),
    [
        ((0, 1, 3, 2, 4, 5), "both hold"),
        ((1, 0, 2, 3, 4, 5), "floats to nothing"),
        ((0, 1, 2, 3, 4), "lack"),
        ((0, 0, 1, 2, 3, 4, 5), "not attached"),
    ],
)
def test_it_refuses_a_wrong_order(swap, order, complaint):
    before, plan, after = swap
    check_steps(before, plan, after)
    with pytest.raises(AssertionError, match=complaint):
        check_steps(before, plan | {"steps": [plan["steps"][each] for each in order]}, after)
