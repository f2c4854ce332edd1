"""The sections of a stack that adopts what a cloud already has, and changes none of it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from topoplan.planner.config.schema.validators import body_validator
from topoplan.planner.model.address import default_name, natural, split_index
from topoplan.planner.model.attributes import Attribute
from topoplan.planner.model.diagnostics import Diagnostic
from topoplan.planner.model.kind import Kind
from topoplan.planner.model.kinds import BUILT_IN, KINDS
from topoplan.planner.model.kinds.router import ROUTER
from topoplan.planner.model.kinds.subnet import SUBNET
from topoplan.planner.model.resources import UNMANAGED, Resource, Values
from topoplan.planner.model.routing import routers_by_subnet
from topoplan.planner.model.versions import NEWEST, VERSIONS, is_before
from topoplan.planner.model.world import Capabilities

_LONGEST_KEY = 100
_NOT_IN_KEYS = re.compile(r"[^\w.-]+")
# A name that the format would refuse: none, one with outer spaces, or one that looks like a template.
_UNWRITABLE = re.compile(r"^$|^ | $|\{\{[^{}]*\}\}|\{%[^{}]*%\}|<%[^<>]*%>")


class Adoption:
    """Writes only what differs from the defaults. What is used but not `chosen` becomes `existing`.

    It is the `Importer` that each kind is given.
    """

    def __init__(
        self,
        chosen: Iterable[Resource],
        everything: Mapping[str, Resource],
        former_keys: Mapping[str, str],
        login: Capabilities,
        stack: str,
        project: str,
    ) -> None:
        """`everything` and `former_keys` are by id. `project` is that of the stack."""
        self._all, self._former_keys, self._login, self._project = everything, former_keys, login, project
        self.admin = login.admin
        held = [each for each in everything.values() if each.stack == stack]  # its other files declare these
        self._keys = {each.id: each.key for each in held}
        self._reserved = {(kind.name, key) for kind in KINDS.values() for key in kind.reserved_keys}
        self._reserved |= {(each.kind, split_index(each.key)[0]) for each in held}
        self._bodies: dict[str, dict[str, Values]] = defaultdict(dict)  # by kind and key
        self.diagnostics: list[Diagnostic] = []
        ordered = sorted(chosen, key=lambda each: (each.id not in former_keys, natural(each.key), each.id))
        self._chosen = {each.id for each in ordered}
        routers, subnets = ROUTER.among(everything.values()), SUBNET.among(everything.values())
        self._router_of = {subnet: on[0].id for subnet, on in routers_by_subnet(routers, subnets).items()}
        for resource in ordered:
            self._declare(resource, {})
        for resource in ordered:
            self._bodies[resource.kind][self._keys[resource.id]] = self._adopted(resource)

    @property
    def version(self) -> str:
        """The first format that can say it all. 1.0 can't say that a server has no network."""
        newest_needed = (
            next((each for each in VERSIONS if _can_say(each, KINDS[kind], body)), NEWEST)
            for kind, bodies in self._bodies.items()
            for body in bodies.values()
        )
        return max(["1.1", *newest_needed], key=list(VERSIONS).index)

    def sections(self) -> Values:
        return {
            kind.section: {key: bodies[key] for key in sorted(bodies, key=natural)}
            for kind in KINDS.values()
            if (bodies := self._bodies[kind.name])
        }

    def address(self, resource: Resource) -> str:
        return f"{resource.kind}.{self._keys[resource.id]}"

    def resource(self, resource_id: str) -> Resource:
        return self._all[resource_id]

    def may_choose_on(self, network_id: str) -> bool:
        return self.admin or self._all[network_id].project == self._login.project

    def foreign_router(self, subnet_id: str) -> str | None:
        return None if (router := self._router_of.get(subnet_id)) in self._chosen else router

    def report(self, resource: Resource, found: Diagnostic) -> None:
        self.diagnostics.append(replace(found, address=self.address(resource)))

    def _declare(self, resource: Resource, body: Values) -> None:
        kind, taken = resource.kind, self._bodies[resource.kind]
        wish = default_name(self._former_keys.get(resource.id, "")) or resource.name
        key = stem = _NOT_IN_KEYS.sub("-", wish).strip("-")[:_LONGEST_KEY] or kind
        number = 1
        while key in taken or (kind, key) in self._reserved:
            number += 1
            key = f"{stem}-{number}"
        self._keys[resource.id], taken[key] = key, body

    def key(self, resource_id: str | None) -> str | None:
        if resource_id is None or resource_id in BUILT_IN:
            return resource_id
        if resource_id not in self._keys:
            used = self._all[resource_id]
            body = {"existing": True, "id": _cloud_id(used)}
            if used.stack != UNMANAGED and KINDS[used.kind].numerous:  # the ledger finds these by name
                body["name"] = used.name
            self._declare(used, body)
        return self._keys[resource_id]

    def _adopted(self, resource: Resource) -> Values:
        kind, values = KINDS[resource.kind], resource.values
        attributes = [each for each in kind.record.stored if each.declared.written and each.declared.imported]
        body = {
            each.name: self._written(each, values[each.name])
            for each in attributes
            if values[each.name] != each.declared.default
        }
        if resource.project == self._project:
            del body["project"]
        if resource.name == self._keys[resource.id] or not kind.named_in_cloud:
            del body["name"]
        elif _UNWRITABLE.search(resource.name):
            del body["name"]
            body["ignore_changes"] = ["name"]
        body = {
            name: value for name, value in (body | kind.imported(resource, self)).items() if value is not None
        }
        body |= {
            each.name: None for each in attributes if each.declared.nullable and values[each.name] is None
        }
        body["adopt"] = _cloud_id(resource)
        return {name: body[name] for name in ("adopt", *kind.attributes, "ignore_changes") if name in body}

    def _written(self, attribute: Attribute, value: Any) -> object:
        if attribute.ref and attribute.is_list:
            return sorted((str(self.key(each)) for each in value), key=natural)
        return self.key(value) if attribute.ref else value


def _can_say(version: str, kind: Kind, body: Values) -> bool:
    return not is_before(version, kind.since) and body_validator(version, kind.section).accepts(body)


def _cloud_id(resource: Resource) -> str:
    assert resource.cloud, "only what a cloud has is imported or used"
    return str(resource.cloud["id"])
