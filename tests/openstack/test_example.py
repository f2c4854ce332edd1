"""`examples/shop`, as near as the lab allows, through its whole life."""

from pathlib import Path

import pytest
import yaml

from tests.openstack.driving import actions, codes

pytestmark = pytest.mark.openstack

EXAMPLE = Path(__file__).parents[2] / "examples" / "shop" / "main.yaml"


def shop(user):
    document = yaml.safe_load(EXAMPLE.read_text()) | {"project": "alpha"}
    if user == "admin":
        document["segment_ranges"]["shop-vlans"]["project"] = "alpha"
        document["networks"]["public"]["physical_network"] = "physnet2"
    else:  # what only an admin may make is the lab's
        del (
            document["segment_ranges"],
            document["subnets"]["public"],
            document["subnet_pools"]["tenants"]["shared"],
        )
        document["networks"]["public"] = {"existing": True}
    return document


@pytest.mark.long
@pytest.mark.parametrize("user", ["alice", "admin"])
def test_the_shop_is_applied_changed_and_destroyed(stack_of, admin, user):
    admin.add_image("debian-12"), admin.add_flavor("m1.small"), admin.add_flavor("m1.large", disk=2)
    admin.grant("admin", "alpha")
    before, stack, document = admin.census(), stack_of(user), shop(user)
    stack.converge(document)
    live = admin.running()

    document["subnets"]["app"]["cidr"] = "10.0.0.0/23"
    document["servers"]["web"] |= {"count": 3, "flavor": "m1.large"}
    document["security_groups"]["web"]["rules"].append({"protocol": "icmp"})
    assert actions(stack.converge(document))["subnet.app"] == "replace"
    assert live.items() < admin.running().items()

    assert codes(stack.plan("--destroy")) == ["protected"]
    document["servers"]["db"]["protect"] = False
    stack.write(document).apply()
    stack.destroy()
    assert admin.census() == before
