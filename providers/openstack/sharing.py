"""Neutron's RBAC entries, which share an object with single projects (RBAC-1 to RBAC-3)."""

from collections import defaultdict
from functools import cached_property

from topoplan.providers.openstack.inventory import Inventory, project_of
from topoplan.providers.openstack.reach import Reach
from topoplan.providers.openstack.services.cloud import Cloud
from topoplan.providers.openstack.services.http import Json
from topoplan.providers.openstack.services.neutron import filters_for

SHARED, EXTERNAL = "access_as_shared", "access_as_external"
_EVERYBODY = "*"
_SHAREABLE = ("network", "security_group", "subnet_pool")


class Sharing:
    """Neutron is asked only when an answer is needed."""

    def __init__(self, cloud: Cloud, inventory: Inventory, reach: Reach) -> None:
        self._cloud, self._inventory, self._reach = cloud, inventory, reach

    def _concerned(self) -> list[tuple[str, Json]]:
        things = (
            (kind, each) for kind in _SHAREABLE for each in self._inventory.objects[kind].copy().values()
        )
        return [(kind, thing) for kind, thing in things if self._reach.concerns(kind, thing)]

    @cached_property
    def _targets(self) -> dict[tuple[str, str], list[str]]:
        """The projects' ids, by object and action."""
        uuids = (thing["id"] for _, thing in self._concerned())
        found = defaultdict(list)
        for filters in [{}] if self._reach.is_whole else filters_for("object_id", uuids):
            for entry in self._cloud.neutron.rbac_entries(**filters):
                target = entry.get("target_tenant") or entry["target_project"]
                found[entry["object_id"], entry["action"]].append(target)
        return dict(found)

    def single_projects(self, thing: Json) -> list[str]:
        """The names of those that have an entry of their own."""
        targets = (
            each for action in (SHARED, EXTERNAL) for each in self._targets.get((thing["id"], action), ())
        )
        return [self._cloud.projects.name(each) for each in dict.fromkeys(targets) if each != _EVERYBODY]

    def is_only_for_some(self, thing: Json, action: str) -> bool:
        targets = self._targets.get((thing["id"], action), [])
        return bool(targets) and _EVERYBODY not in targets

    def users(self) -> dict[str, list[str]]:
        """By resource id: which of the stack's projects may use an object that is another's."""
        login, ids = self._cloud.login, self._inventory.ids
        if not login.admin:  # it sees no entry, and no group of another project that is not shared with it
            groups = self._inventory.objects["security_group"].values()
            foreign = (each["id"] for each in groups if project_of(each) != login.project_id)
            return {ids[uuid]: [login.project_name, login.project_id] for uuid in foreign if uuid in ids}
        found = {}
        for kind, thing in self._concerned():
            others = self._reach.projects - {project_of(thing)}
            is_open = kind != "security_group" and (thing["shared"] or thing.get("router:external"))
            if others and not is_open and thing["id"] in ids:
                targets = self._targets.get((thing["id"], SHARED), [])
                if allowed := sorted(others if _EVERYBODY in targets else others.intersection(targets)):
                    found[ids[thing["id"]]] = [*map(self._cloud.projects.name, allowed), *allowed]
        return found
