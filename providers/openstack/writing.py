"""Bringing Neutron's objects to the state that a step asks for.

Every write is worked out from what the object is, not from what the step says it was. So a step can
be repeated, and a create that Neutron does only in part is finished like any update.
"""

from collections.abc import Callable, Sequence

from topoplan.planner.engine.addresses.service_types import ROUTER_INTERFACE
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.ip import ip_number
from topoplan.planner.model.resources import AUTOMATIC, Resource, Values
from topoplan.planner.model.wording import listed
from topoplan.providers.openstack.bodies import Bodies
from topoplan.providers.openstack.inventory import is_auto_address, project_of
from topoplan.providers.openstack.marks import Mark, description_of, mark_on
from topoplan.providers.openstack.rules import all_rules, meaning
from topoplan.providers.openstack.services.failures import CloudError
from topoplan.providers.openstack.services.http import Json
from topoplan.providers.openstack.survey.refresh import Refresh

_REVISIONS = 10  # attempts at an update, while only other parts of the object keep changing


class Writer:
    def __init__(self, desired: Desired, refresh: Refresh) -> None:
        self._reader = refresh.reader
        self._inventory = refresh.inventory
        self._neutron = refresh.reader.cloud.neutron
        self.marker = refresh.marker
        self.bodies = Bodies(refresh.reader.cloud, refresh.inventory)
        # The device owner that each declared port is meant to have, by the cloud's id.
        ports = [record for record in refresh.matching.records.values() if record.kind == "port"]
        self.owners = {self.bodies.uuid(port.id): port.values["device_owner"] for port in ports}
        self._written = {declaration.address: declaration.spec for declaration in desired.declarations}

    def written(self, resource: Resource) -> Values:
        return self._written.get(resource.address, {})

    def thing(self, resource: Resource) -> Json:
        return self._inventory.objects[resource.kind][self.bodies.uuid(resource.id)]

    def _description(self, resource: Resource, mark: Mark) -> str:
        """Parts of a topology are shared by stacks, so they carry no stack's mark."""
        text: str = resource.values["description"]
        return text if resource.stack == AUTOMATIC else mark.after(text)

    def create(self, resources: Sequence[Resource]) -> None:
        kind = resources[0].kind
        bodies = [
            self.bodies.to_create(kind, each.values, self.written(each))
            | {"description": self._description(each, self.marker.for_new(each))}
            for each in resources
        ]
        for resource, thing in zip(resources, self.post(kind, bodies), strict=True):
            self._inventory.identify(thing["id"], resource.id)
            if kind == "subnet" and is_auto_address(thing):
                self._reread_ports(network_id=thing["network_id"])
        for resource in resources:
            self.settle(resource, self._reader.resource(self.thing(resource), resource))

    def post(self, kind: str, bodies: list[Json]) -> list[Json]:
        def landed() -> list[Json] | None:
            narrowing = {
                name: bodies[0][name] for name in ("network_id",) if len(bodies) == 1 and name in bodies[0]
            }
            known = self._inventory.objects[kind]
            new = [thing for thing in self._neutron.all(kind, **narrowing) if thing["id"] not in known]
            found = []
            for body in bodies:
                if not (twin := next((thing for thing in new if _made_from(thing, body)), None)):
                    self.marker.sent_twice.update(mark.token for mark in map(mark_on, bodies) if mark)
                    return None
                new.remove(twin)
                found.append(twin)
            return found

        return [self._inventory.put(kind, thing) for thing in self._neutron.create(kind, bodies, landed)]

    def delete(self, kind: str, thing: Json) -> None:
        try:
            self._neutron.delete(kind, thing["id"])
        except CloudError as failure:
            if kind != "port" or failure.status != 403 or not self._disown(thing):
                raise
            self._neutron.delete(kind, thing["id"])
        self._inventory.remove(kind, thing["id"])
        if kind == "subnet" and is_auto_address(thing):
            self._reread_ports(network_id=thing["network_id"])

    def delete_leftover(self, kind: str, thing: Json) -> None:
        """A late call may have put it to use since the plan."""
        if kind == "port" and (port := self._neutron.find(kind, thing["id"])) and port["device_id"]:
            raise _overtaken("device")
        self.delete(kind, thing)

    def _disown(self, port: Json) -> bool:
        """A member may not delete a `compute:` port. Where no device has it, that owner is only ours."""
        port = self.reread("port", port)
        if port["device_id"] or not port["device_owner"]:
            return False
        self.update("port", port, lambda seen: {"device_owner": ""} if seen["device_owner"] else {})
        return True

    def unmark(self, kind: str, thing: Json) -> None:
        self.update(kind, thing, lambda seen: {"description": description_of(seen)} if mark_on(seen) else {})
        for port in self._inventory.interface_ports(thing["id"]) if kind == "router" else ():
            self.unmark("port", port)

    def settle(self, wanted: Resource, before: Resource | None) -> None:
        """Rules and interfaces go only if `before` has them: the plan did not show those added since."""
        kind, values = wanted.kind, wanted.values
        had = (before or wanted).values
        if kind == "subnet_pool":
            self._shrink_pool(self.thing(wanted), values["prefixes"])
        if kind == "router":
            self._settle_interfaces(wanted, had)
        if kind == "port":  # subnets are chosen by the owner that the port had before the call
            self.owners[self.bodies.uuid(wanted.id)] = values["device_owner"]
            self.update(
                kind, self.thing(wanted), lambda seen: _only(self._changes(wanted, seen), "device_owner")
            )
        self.update(kind, self.thing(wanted), lambda seen: self._changes(wanted, seen))
        if kind == "subnet":
            self._settle_lender(wanted)
        if kind == "security_group":
            self._settle_rules(self.thing(wanted), values, had)
        if sorted((thing := self.thing(wanted)).get("tags", ())) != values["tags"]:
            self._neutron.set_tags(kind, thing["id"], values["tags"])
            self.reread(kind, thing)

    def _changes(self, wanted: Resource, thing: Json) -> Json:
        seen = self._reader.values(wanted.kind, thing, wanted.values)
        body = self.bodies.to_update(wanted.kind, thing, seen, wanted.values)
        description = self._description(wanted, self.marker.for_existing(wanted, thing))
        return body if description == (thing["description"] or "") else body | {"description": description}

    def update(self, kind: str, thing: Json, changes: Callable[[Json], Json]) -> None:
        """Sends the `changes` that the object needs, unless somebody has changed those very fields.

        A newer revision alone proves nothing: tags, subnets and Nova raise it too, as does our own
        call when its reply is lost.
        """
        planned_from = thing
        for _ in range(_REVISIONS):
            if not (body := changes(thing)):
                return
            if touched := [name for name in body if _content(thing, name) != _content(planned_from, name)]:
                raise _overtaken(listed(touched))
            try:
                self._inventory.put(kind, self._neutron.update(kind, thing, body))
                return
            except CloudError as failure:
                if failure.status != 412:
                    raise
            thing = self.reread(kind, thing)
        raise _overtaken("revision")

    def reread(self, kind: str, thing: Json) -> Json:
        return self._inventory.put(kind, self._neutron.get(kind, thing["id"]))

    def _reread_ports(self, **filters: str) -> None:
        found = {port["id"]: port for port in self._neutron.all("port", **filters)}
        for port in self._inventory.ports_of(filters.get("device_id", "")):
            if port["id"] not in found:
                self._inventory.remove("port", port["id"])
        for port in found.values():
            # The others may be the result of a create whose reply was lost, which `post` must find.
            if "device_id" in filters or port["id"] in self._inventory.objects["port"]:
                self._inventory.put("port", port)

    def _shrink_pool(self, pool: Json, prefixes: list[str]) -> None:
        """An ordinary update may only add prefixes. They are added first, so that the pool is never empty."""
        from netaddr import IPSet

        def surplus(seen: Json) -> list[str]:
            return [str(cidr) for cidr in (IPSet(seen["prefixes"]) - IPSet(prefixes)).iter_cidrs()]

        def grown(seen: Json) -> Json:
            return (
                {}
                if IPSet(prefixes) <= IPSet(seen["prefixes"])
                else {"prefixes": seen["prefixes"] + prefixes}
            )

        if unwanted := surplus(pool):
            self.update("subnet_pool", pool, grown)
            self._neutron.call(
                "PUT",
                f"/subnetpools/{pool['id']}/remove_prefixes",
                {"prefixes": unwanted},
                landed=lambda: None if surplus(self.reread("subnet_pool", pool)) else {},
            )
            self.reread("subnet_pool", pool)

    def _settle_interfaces(self, router: Resource, had: Values) -> None:
        thing = self.thing(router)
        attached = set(self._reader.values("router", thing, router.values)["subnets"])
        for subnet in sorted(attached.intersection(had["subnets"]).difference(router.values["subnets"])):
            self._connect(thing["id"], self.bodies.uuid(subnet), False)
        for interface in router.values["interface_ips"]:
            if interface["subnet"] not in attached:
                subnet = self.bodies.uuid(interface["subnet"])
                self._reader.lent.discard((thing["id"], subnet))
                self._connect(
                    thing["id"], subnet, True, self._interface_port(router, subnet, interface["ip_address"])
                )

    def _interface_port(self, router: Resource, subnet_id: str, address: str | None) -> str | None:
        """Attaching by subnet takes its gateway, so any other address needs a port."""
        subnet = self._inventory.objects["subnet"][subnet_id]
        is_gateway = not address or (
            subnet["gateway_ip"] and ip_number(subnet["gateway_ip"]) == ip_number(address)
        )
        if is_gateway or subnet_id in self._inventory.interfaces_of(self.thing(router)["id"]):
            return None
        body = {
            "network_id": subnet["network_id"],
            "project_id": project_of(self.thing(router)),
            "fixed_ips": [{"subnet_id": subnet_id, "ip_address": address}],
            "description": self.marker.for_new(router).after(""),
        }
        if "port-security" in self._neutron.extensions:
            body["port_security_enabled"] = False  # as Neutron makes a router's ports
        if subnet.get("service_types"):  # only then, since OVN fails on such a port without a router
            body["device_owner"] = ROUTER_INTERFACE
        return str(self.post("port", [body])[0]["id"])

    def _settle_lender(self, subnet: Resource) -> None:
        thing, wanted = self.thing(subnet), subnet.values["router"]
        current = self._reader.values("subnet", thing, subnet.values)["router"]
        if current and current != wanted:
            self._connect(self.bodies.uuid(current), thing["id"], False)
        if wanted and current != wanted:
            self._reader.lent.add((self.bodies.uuid(wanted), thing["id"]))
            self._connect(self.bodies.uuid(wanted), thing["id"], True)

    def _connect(self, router: str, subnet: str, connected: bool, port: str | None = None) -> None:
        def landed() -> Json | None:
            self._reread_ports(device_id=router)
            return {} if (subnet in self._inventory.interfaces_of(router)) == connected else None

        if (subnet in self._inventory.interfaces_of(router)) != connected:
            path = f"/routers/{router}/{'add' if connected else 'remove'}_router_interface"
            self._neutron.call(
                "PUT", path, {"port_id": port} if port else {"subnet_id": subnet}, landed=landed
            )
            self._reread_ports(device_id=router)

    def _settle_rules(self, group: Json, values: Values, had: Values) -> None:
        """New rules come before old ones go, so that a changed rule cuts nobody off."""
        wanted = all_rules(values)

        def missing(seen: Json) -> list[Values]:
            held = {meaning(rule) for rule in self._reader.rules_of(seen).values()}
            return [rule for key, rule in wanted.items() if key not in held]

        unwanted = all_rules(had).keys() - wanted.keys()
        surplus = [uuid for uuid, rule in self._reader.rules_of(group).items() if meaning(rule) in unwanted]
        if new := [self._rule_body(group, rule) for rule in missing(group)]:
            self._neutron.call(
                "POST",
                "/security-group-rules",
                {"security_group_rules": new},
                landed=lambda: None if missing(self.reread("security_group", group)) else {},
            )
        for uuid in surplus:
            self._neutron.delete_rule(uuid)
        if new or surplus:
            self.reread("security_group", group)

    def _rule_body(self, group: Json, rule: Values) -> Json:
        body = {name: value for name, value in rule.items() if value is not None}
        if remote := body.pop("remote_group", None):
            body["remote_group_id"] = self.bodies.group(remote, project_of(group))
        return body | {"security_group_id": group["id"], "project_id": project_of(group)}


def marked_as(mark: Mark, thing: Json) -> Json:
    """The change that gives an object this mark, and leaves the rest of its description alone."""
    description = mark.after(description_of(thing))
    return {} if description == thing["description"] else {"description": description}


def _made_from(thing: Json, body: Json) -> bool:
    """A server's ports share one mark, so more than the description must agree."""
    same = all(
        thing.get(name) == body[name]
        for name in ("name", "description", "network_id", "mac_address")
        if name in body
    )
    subnets = {each["subnet_id"] for each in thing.get("fixed_ips", ())}
    return same and all(
        each["subnet_id"] in subnets for each in body.get("fixed_ips", ()) if "subnet_id" in each
    )


def _only(body: Json, name: str) -> Json:
    return {name: body[name]} if name in body else {}


def _content(thing: Json, name: str) -> object:
    """Neutron returns lists in any order."""
    value = thing.get(name)
    if isinstance(value, dict):
        return {key: _content(value, key) for key in value}
    return sorted(map(repr, value)) if isinstance(value, list) else value


def _overtaken(what: str) -> TopoplanError:
    message = f"somebody else changed its {what} in the cloud while this apply was running"
    return TopoplanError(error("changed-meanwhile", message, "plan again to see their change as drift"))
