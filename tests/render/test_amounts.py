import pytest

from topoplan.planner.render.amounts import percentage, used_of


@pytest.mark.parametrize(
    ("used", "capacity", "text", "share"),
    [
        (0, 253, "0 of 253 addresses", "0%"),
        (999, 1000, "999 of 1,000 addresses", "99%"),
        (5, 5, "5 of 5 addresses", "100%"),
        (0, 0, "0 of 0 addresses", "-"),
        (3, 2**64 - 2, "3 of ~2^64 addresses", "<1%"),
        (2**63, 2**64, "2^63 of 2^64 addresses", "50%"),
        (2**65, 2**80, "2 of 65,536 /64s", "<1%"),
    ],
)
def test_amounts(used, capacity, text, share):
    assert (used_of(used, capacity, "addresses"), percentage(used, capacity)) == (text, share)
