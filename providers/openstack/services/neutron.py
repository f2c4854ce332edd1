"""Neutron's calls."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from topoplan.planner.model.diagnostics import error
from topoplan.providers.openstack.services.failures import CloudError, unless_forbidden
from topoplan.providers.openstack.services.http import Json, Service, patiently


class Collection(NamedTuple):
    path: str
    item: str  # the key of one in a body; several have an `s` more
    extension: str | None = None  # that Neutron must have for it
    bulk: int = 1  # how many to create with one call


COLLECTIONS = {
    "segment_range": Collection(
        "/network_segment_ranges", "network_segment_range", "network-segment-range", 20
    ),
    "subnet_pool": Collection("/subnetpools", "subnetpool", "subnet_allocation"),
    "network": Collection("/networks", "network", bulk=50),
    "subnet": Collection("/subnets", "subnet", bulk=50),
    "security_group": Collection("/security-groups", "security_group", "security-group"),
    "router": Collection("/routers", "router", "router"),
    "port": Collection("/ports", "port", bulk=20),
    "floating_ip": Collection("/floatingips", "floatingip", "router"),
}

# Unless asked for less, a range lists every one of its free ids.
_RANGE_FIELDS = (
    *("id", "name", "description", "tags", "project_id", "revision_number", "default", "shared"),
    *("network_type", "physical_network", "minimum", "maximum"),
)
_SETTLING = 10  # seconds for which something may seem in use after its last user was deleted


class Neutron:
    def __init__(self, service: Service) -> None:
        service.url = service.url.removesuffix("/v2.0") + "/v2.0"
        self.call = service.call
        self._service = service

    @cached_property
    def extensions(self) -> set[str]:
        return {each["alias"] for each in self.call("GET", "/extensions")["extensions"]}

    def offers(self, kind: str) -> bool:
        return COLLECTIONS[kind].extension in {None, *self.extensions}

    def all(self, kind: str, **filters: Any) -> list[Json]:
        path, item, *_ = COLLECTIONS[kind]
        if kind == "segment_range":
            filters["fields"] = _RANGE_FIELDS
        return self._service.pages(path, item + "s", **filters)

    def get(self, kind: str, uuid: str) -> Json:
        path, item, *_ = COLLECTIONS[kind]
        return dict(self.call("GET", f"{path}/{uuid}")[item])

    def find(self, kind: str, uuid: str) -> Json | None:
        """None if it is gone."""
        path, item, *_ = COLLECTIONS[kind]
        reply = self._service.find(path, uuid, {"fields": _RANGE_FIELDS} if kind == "segment_range" else None)
        return reply and dict(reply[item])

    def rbac_entries(self) -> list[Json]:
        if "rbac-policies" in self.extensions:
            with unless_forbidden():
                return self._service.pages("/rbac-policies", "rbac_policies")
        return []

    def delete_rule(self, uuid: str) -> None:
        self._service.delete("/security-group-rules", uuid)

    def create(self, kind: str, bodies: list[Json], landed: Callable[[], list[Json] | None]) -> list[Json]:
        """All or nothing. `landed` finds them after a lost reply."""
        path, item, *_ = COLLECTIONS[kind]
        several = item + "s"

        def lost_reply() -> Json | None:
            return {several: found} if (found := landed()) else None

        body = {several: bodies} if len(bodies) > 1 else {item: bodies[0]}
        reply = self.call("POST", path, body, landed=lost_reply)
        return reply.get(several) or [reply[item]]

    def update(self, kind: str, seen: Json, body: Json) -> Json:
        """Fails with 412 if the object is no longer as it was `seen`."""
        path, item, *_ = COLLECTIONS[kind]
        revision = seen.get("revision_number")
        headers = {} if revision is None else {"If-Match": f"revision_number={revision}"}
        if headers and "external_gateway_info" in body:
            # Neutron clears a gateway in several transactions. With If-Match the second trips over the
            # first, and leaves the gateway's port behind for good. So the revision is compared here.
            headers = {}
            if self.get(kind, seen["id"])["revision_number"] != revision:
                raise CloudError(error("changed-meanwhile", "the router has a newer revision"), 412)
        return dict(self.call("PUT", f"{path}/{seen['id']}", {item: body}, headers=headers)[item])

    def set_tags(self, kind: str, uuid: str, tags: list[str]) -> None:
        self.call("PUT", f"{COLLECTIONS[kind].path}/{uuid}/tags", {"tags": tags})

    def delete(self, kind: str, uuid: str) -> None:
        """What is gone already is no error."""
        settling = patiently(_SETTLING)
        next(settling)
        while True:
            try:
                self._service.delete(COLLECTIONS[kind].path, uuid)
                return
            except CloudError as failure:
                if not (failure.name or "").endswith("InUse") or next(settling, "over"):
                    raise
