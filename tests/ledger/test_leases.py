import pytest

from tests.ledger.samples import ALICE, WEB, populated
from topoplan.planner.ledger import Author, Ledger
from topoplan.planner.model.diagnostics import TopoplanError

BOB = Author("bob", "runner")


def test_a_live_lease_keeps_others_off_its_stack_alone(state):
    with Ledger(state).write("shop", 1) as transaction:
        token = transaction.take_lease("shop", ALICE, 600)
        transaction.take_lease("lab", BOB, 600)
        with pytest.raises(TopoplanError, match=r"stack-busy: .*alice@laptop"):
            transaction.take_lease("shop", BOB, 600)
        transaction.release_lease("shop", token)
        assert transaction.take_lease("shop", BOB, 600) > token


def test_a_lease_that_ran_out_holds_until_somebody_takes_over(state):
    with Ledger(state).write("shop", 1) as transaction:
        old = transaction.take_lease("shop", ALICE, -1)
        transaction.renew_lease("shop", old, -1)
        new = transaction.take_lease("shop", BOB, 600)
        with pytest.raises(TopoplanError, match=r"lease-lost: .*bob@runner"):
            transaction.renew_lease("shop", old, 600)
        transaction.release_lease("shop", old)
        transaction.renew_lease("shop", new, 600)


def test_what_an_apply_means_to_build_is_seen_by_every_stack(state):
    ledger = populated(state)
    for intended, seen in (([WEB], {"shop": [WEB]}), ([], {})):
        with ledger.write("shop", 1) as transaction:
            before = transaction.serial
            transaction.set_pending("shop", intended)
        with ledger.read() as snapshot:
            assert (snapshot.world("infra").pending, snapshot.serial) == (seen, before + 1)
