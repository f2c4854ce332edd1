"""Checking a ledger: its storage, its records, and the tables that are derived from them."""

from collections.abc import Iterator, Mapping

from orjson import JSONDecodeError
from sqlalchemy import select

from topoplan.planner.ledger import failures, tables
from topoplan.planner.ledger.backends.database import Database
from topoplan.planner.ledger.exports.contents import Unsound, parse_contents
from topoplan.planner.ledger.exports.resource_shape import UnknownKind
from topoplan.planner.ledger.exports.writing import whole_ledger
from topoplan.planner.ledger.invariants import named
from topoplan.planner.ledger.snapshot import StoredSnapshot
from topoplan.planner.ledger.storing import claim_from, crowd_of, stored_claims, use_rows
from topoplan.planner.ledger.unique_claims import is_unique_claim, unique_claim_problems
from topoplan.planner.model.claims import describe_claim
from topoplan.planner.model.kinds import references
from topoplan.planner.model.resources import Resource


def problems(snapshot: StoredSnapshot) -> list[str]:
    try:
        return _problems(snapshot)
    except JSONDecodeError as failure:
        return [f"a record is not JSON ({failure.msg})"]
    except failures.TRIPS as failure:
        return [f"a record cannot be read ({failure})"]


def _problems(snapshot: StoredSnapshot) -> list[str]:
    """Each stage is checked only if the one below it is sound."""
    database = snapshot.database
    if damage := database.damage():
        return [f"the database is damaged: {finding}" for finding in damage]
    try:
        resources = {each.id: each for each in parse_contents(whole_ledger(snapshot)).resources}
    except UnknownKind as unknown:
        return [f"an unfinished apply has a resource of the unknown kind {unknown.kind}"]
    except Unsound as unsound:
        return unsound.problems
    return [*_of_claims(database, resources), *_of_uses(database, resources), *_of_names(database, resources)]


def _of_claims(database: Database, resources: Mapping[str, Resource]) -> Iterator[str]:
    due = {(*claim, each.id, crowd_of(each)) for each in resources.values() for claim in stored_claims(each)}
    stored = set(database.rows(select(*tables.claims.c["space", "low", "high", "holder", "crowd"])))
    stored = {row for row in stored if not is_unique_claim(row[0])}
    yield from unique_claim_problems(database) if stored == due else ()
    for space, low, high, holder, _ in sorted(due - stored, key=str):
        yield f"{named(resources[holder])} has no claim on its {describe_claim(claim_from(space, low, high))}"
    for space, low, high, holder, _ in sorted(stored - due, key=str):
        value = describe_claim(claim_from(space, low, high))
        yield f"{value} is claimed for {holder}, which does not hold it"


def _of_uses(database: Database, resources: Mapping[str, Resource]) -> Iterator[str]:
    due, stored = set(use_rows(database, resources)), set(database.rows(select(tables.uses)))
    for target, holder, _ in sorted(due - stored):
        yield f"{named(resources[holder])} uses {target}, and that is not recorded"
    # A use that has since come to lie within one stack is harmless.
    for target, holder, stack in sorted(stored - due):
        user = resources.get(holder)
        if not user or user.stack != stack or target not in references(user):
            yield f"{holder} is recorded as using {target}, and does not"


def _of_names(database: Database, resources: Mapping[str, Resource]) -> Iterator[str]:
    for resource_id, name in sorted(database.rows(select(*tables.resources.c["id", "name"]))):
        if name != resources[resource_id].name:
            yield f"{named(resources[resource_id])} is indexed under another name, {name}"
