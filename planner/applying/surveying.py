"""Showing a provider the ledger, without holding a snapshot open while it calls a cloud."""

from dataclasses import replace

from topoplan.planner.applying.provider import Provider
from topoplan.planner.ledger import Ledger
from topoplan.planner.model.kinds import KINDS
from topoplan.planner.model.world import Nobody, Survey, World


def whole_world(ledger: Ledger, stack: str) -> World:
    """The world with its crowd loaded, since a cloud lists everybody's objects together."""
    with ledger.read() as snapshot:
        world = snapshot.world(stack)
        numerous = (kind.name for kind in KINDS.values() if kind.numerous)
        crowd = {each.id: each for kind in numerous for each in snapshot.resources(kind=kind)}
    return replace(world, resources=crowd | world.resources, crowd=Nobody())


def survey(ledger: Ledger, provider: Provider, stack: str, refresh: bool) -> Survey:
    return provider.survey(whole_world(ledger, stack), refresh)
