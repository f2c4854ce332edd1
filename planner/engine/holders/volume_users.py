"""Which servers may share a volume (VOL-8). On a cloud, the provider knows which types are multiattach."""

from collections import defaultdict
from collections.abc import Iterable

from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.model.diagnostics import error, warning
from topoplan.planner.model.kinds.server import SERVER, Server, declared_boot_volume, declared_volumes
from topoplan.planner.model.kinds.volume import VOLUME, Volume
from topoplan.planner.model.resources import Resource


def check_volume_users(draft: Draft, servers: Iterable[Wanted[Server]]) -> None:
    """The servers must be settled. Of two that want one volume, the newcomer is refused."""
    if not draft.ids[VOLUME.name]:
        return
    users: dict[str, list[Resource[Server]]] = defaultdict(list)
    for server in draft.of_kind(SERVER):
        for key in declared_volumes(server.values):
            users[key].append(server)
    newcomers: dict[str, list[Wanted[Server]]] = defaultdict(list)
    for wanted in servers:
        had = declared_volumes(wanted.before.values) if wanted.before else []
        has = declared_volumes(settled.values) if (settled := draft.get(SERVER, wanted.id)) else []
        for key in has:
            if key not in had or key in draft.rebuilt or has.count(key) > 1:
                newcomers[key].append(wanted)
    for key, waiting in newcomers.items():
        everybody = users[key] + SERVER.among(draft.book.other_stacks.users(key))
        if len(everybody) > 1 and (volume := draft.get(VOLUME, key)):
            _judge(draft, waiting[-1], volume, everybody)


def _judge(
    draft: Draft, wanted: Wanted[Server], volume: Resource[Volume], users: list[Resource[Server]]
) -> None:
    name, path = draft.name(volume), ("volumes" if wanted.writes("volumes") else "boot_volume",)
    other = next((draft.name(each) for each in users if each.id != wanted.id), None)
    hint = "give each server its own: with the same instances on both, the bare key pairs them"
    if other is None:
        message, hint = f"{name} is both its boot volume and among its volumes", "take it out of `volumes`"
    elif any(declared_boot_volume(each.values) == volume.id for each in users):
        message = f"{other} has {name} too, and a volume that a server boots from can't be shared"
    elif draft.capabilities.remote:
        return
    elif volume.values["volume_type"] is None:
        message = f"{other} has {name} too, and only a volume of a multiattach type can be shared"
    else:
        volume_type = volume.values["volume_type"]
        message = f"{other} has {name} too, which works only if the type {volume_type} is multiattach"
        draft.report(
            wanted, warning("volume-shared", message, "the ledger can't tell; a cloud's plan does", path=path)
        )
        return
    draft.report(wanted, error("volume-shared", message, hint, path=path))
