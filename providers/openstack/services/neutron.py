"""Neutron's calls."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

from topoplan.planner.model.diagnostics import error
from topoplan.providers.openstack.services.failures import CloudError, unless_forbidden
from topoplan.providers.openstack.services.http import Json, Service, insist


class NeutronCollection(NamedTuple):
    path: str
    item: str  # the key of one in a body; several have an `s` more
    extension: str | None = None  # that Neutron must have for it
    fields: tuple[str, ...] | None = None  # to ask for, where all would be too much


_SETTLING = 10  # seconds for which something may seem in use after its last user was deleted
_OVN_ROUTERS = ("L3_ROUTER_NAT", "ovn")
_LONGEST_FILTER = 3000  # characters, so that a URL stays under the 4 kB that some servers take
_MOST_CALLS = 3


def filters_for(field: str, values: Iterable[str]) -> list[Json]:
    """Filters that together find whatever has one of the values. For too many, one list of all is cheaper."""
    chunks: list[list[str]] = []
    length = _LONGEST_FILTER
    for value in sorted(values):
        if (length := length + (size := len(urlencode({field: value})) + 1)) > _LONGEST_FILTER:
            chunks.append([])
            length = size
        chunks[-1].append(value)
    return [{field: chunk} for chunk in chunks] if len(chunks) <= _MOST_CALLS else [{}]


class Neutron:
    def __init__(self, service: Service) -> None:
        service.url = service.url.removesuffix("/v2.0") + "/v2.0"
        self.call = service.call
        self._service = service

    @cached_property
    def extensions(self) -> set[str]:
        return {each["alias"] for each in self.call("GET", "/extensions")["extensions"]}

    def offers(self, extension: str | None) -> bool:
        return extension is None or extension in self.extensions

    def all(self, collection: NeutronCollection, **filters: Any) -> list[Json]:
        query: Json = {"fields": collection.fields} | filters
        return self._service.pages(collection.path, collection.item + "s", **query)

    @cached_property
    def routes_with_ovn(self) -> bool:
        """OVN-1. An older Neutron may name no provider at all."""
        if self.offers("service-type"):
            with unless_forbidden():
                providers = self.call("GET", "/service-providers")["service_providers"]
                return any((each["service_type"], each["name"]) == _OVN_ROUTERS for each in providers)
        return False

    def get(self, collection: NeutronCollection, uuid: str) -> Json:
        reply = self.call("GET", f"{collection.path}/{uuid}", query={"fields": collection.fields})
        return dict(reply[collection.item])

    def find(self, collection: NeutronCollection, uuid: str) -> Json | None:
        """None if it is gone."""
        reply = self._service.find(collection.path, uuid, {"fields": collection.fields})
        return reply and dict(reply[collection.item])

    def rbac_entries(self, **filters: Any) -> list[Json]:
        if "rbac-policies" in self.extensions:
            with unless_forbidden():
                return self._service.pages("/rbac-policies", "rbac_policies", **filters)
        return []

    def delete_rbac_entry(self, uuid: str) -> None:
        insist(lambda: self._service.delete("/rbac-policies", uuid), _is_in_use, _SETTLING)

    @cached_property
    def zones(self) -> list[Json]:
        return list(self.call("GET", "/availability_zones")["availability_zones"])

    def rules(self, **filters: Any) -> list[Json]:
        return self._service.pages("/security-group-rules", "security_group_rules", **filters)

    def delete_rule(self, uuid: str) -> None:
        self._service.delete("/security-group-rules", uuid)

    def create(
        self, collection: NeutronCollection, bodies: list[Json], landed: Callable[[], list[Json] | None]
    ) -> list[Json]:
        """All or nothing. `landed` finds them after a lost reply."""
        path, item, *_ = collection
        several = item + "s"

        def lost_reply() -> Json | None:
            return {several: found} if (found := landed()) else None

        body = {several: bodies} if len(bodies) > 1 else {item: bodies[0]}
        reply = self.call("POST", path, body, landed=lost_reply)
        return reply.get(several) or [reply[item]]

    def update(self, collection: NeutronCollection, seen: Json, body: Json) -> Json:
        """Fails with 412 if the object is no longer as it was `seen`."""
        path, item, *_ = collection
        revision = seen.get("revision_number")
        headers = {} if revision is None else {"If-Match": f"revision_number={revision}"}
        if headers and "external_gateway_info" in body:
            # Neutron clears a gateway in several transactions. With If-Match the second trips over the
            # first, and leaves the gateway's port behind for good. So the revision is compared here.
            headers = {}
            if self.get(collection, seen["id"])["revision_number"] != revision:
                raise CloudError(error("changed-meanwhile", "the router has a newer revision"), 412)
        return dict(self.call("PUT", f"{path}/{seen['id']}", {item: body}, headers=headers)[item])

    def set_tags(self, collection: NeutronCollection, uuid: str, tags: list[str]) -> None:
        self.call("PUT", f"{collection.path}/{uuid}/tags", {"tags": tags})

    def delete(self, collection: NeutronCollection, uuid: str) -> None:
        """What is gone already is no error."""
        insist(lambda: self._service.delete(collection.path, uuid), _is_in_use, _SETTLING)


def _is_in_use(failure: CloudError) -> bool:
    return (failure.name or "").endswith("InUse")
