"""Reading servers, whose state is spread over Nova and Neutron."""

from collections.abc import Collection
from typing import cast

from topoplan.planner.model.interfaces import Interface
from topoplan.planner.model.kinds.server import Server, zone_and_host
from topoplan.planner.model.resources import LEFTOVER, UNMANAGED, Resource
from topoplan.providers.openstack.addresses import read_fixed_ips, read_port_addresses
from topoplan.providers.openstack.kinds.port import read_pairs
from topoplan.providers.openstack.kinds.security_group import SecurityGroups
from topoplan.providers.openstack.marks import metadata_of
from topoplan.providers.openstack.services.http import Json
from topoplan.providers.openstack.view import CloudView


class ServerReader:
    """A port of a server that is no resource in its own right is the server's own."""

    def __init__(self, view: CloudView) -> None:
        self._view, self._cloud, self._inventory = view, view.cloud, view.inventory

    def known(self, server: Json, known: Resource[Server], common: Server) -> Resource[Server]:
        """`common` has the attributes that are read as any kind's are."""
        values, notes = known.values, known.cloud or {}
        ports = self.ports(server, known)
        # No API shows the order of interfaces, so the known ones keep theirs.
        paired = [port for port in self.pair(values["interfaces"], ports) if port]
        ports = paired + [port for port in ports if port not in paired]
        image = values["image"]
        if notes.get("image", _image_id(server)) != _image_id(server):  # somebody has rebuilt it
            image = cast(str, self._image(server, image) or _image_id(server))
        # A flavor may be written by its id and deleted later, so the pairing is noted.
        same_flavor = notes.get("flavor") == [values["flavor"], _flavor_token(server)]
        read: Server = common | {
            "image": image,
            "flavor": values["flavor"] if same_flavor else self._flavor(server, values["flavor"]),
            "user_data": values["user_data"],
            "availability_zone": values["availability_zone"],
            "security_groups": values["security_groups"],
        }
        if "user_data_inputs" in values:
            read["user_data_inputs"] = values["user_data_inputs"]
        return self._completed(server, known.with_values(read), ports)

    def unmanaged(self, server: Json, written: Server, common: Server) -> Resource[Server]:
        """Where the files adopt it, it is spelt as it is `written` there."""
        resource_id = self._inventory.ids[server["id"]]
        image, ports = self._image(server, written.get("image")), self._inventory.ports_of(server["id"])
        if resource_id.startswith(LEFTOVER):
            ports += self._inventory.unbound_ports(server, ())
            image = image or _image_id(server) or "unknown"
        read: Server = common | {
            "image": cast(str, image),  # None stands for any image, until it is adopted
            "flavor": self._flavor(server, written.get("flavor")),
            "availability_zone": self._zone(server, written) if "availability_zone" in written else None,
        }
        return self._completed(
            server, Resource(resource_id, UNMANAGED, "server", server["name"], read), ports
        )

    def synonyms(self, server: Json, known: Resource[Server], written: str | None) -> dict[str, set[str]]:
        """Other ways to write its image and zone. Glance is asked only if `written` names another image."""
        found = {}
        if uuid := _image_id(server):
            is_plain = written in (uuid, known.values["image"])
            found["image"] = {uuid} if is_plain else {uuid, self._cloud.images.name(uuid)}
        if zones := _zone_spellings(server):
            found["availability_zone"] = set(zones)
        return found

    @staticmethod
    def _zone(server: Json, written: Server) -> str | None:
        """A host that was named says only where it was built, since it may have moved."""
        spellings, text = _zone_spellings(server), written["availability_zone"]
        return (
            text
            if spellings and text and zone_and_host(text)[0] in ("", spellings[0])
            else next(iter(spellings), None)
        )

    def _completed(self, server: Json, read: Resource[Server], ports: list[Json]) -> Resource[Server]:
        own = [port for port in ports if self.is_own(port)]
        unsecured = self._born_unsecured(own, (read.cloud or {}).get("unsecured", ()))
        values: Server = read.values | {
            "interfaces": [self._interface(port, port["id"] in unsecured) for port in ports],
            "key_name": server["key_name"],
            "metadata": metadata_of(server),
            "security_groups": self._groups(own, read.values["security_groups"]),
        }
        return self._view.noted(
            server,
            read.with_values(values),
            ports=[port["id"] for port in own],
            image=_image_id(server),
            flavor=[values["flavor"], _flavor_token(server)],
            **({"unsecured": unsecured} if unsecured else {}),
        )

    def _born_unsecured(self, own: list[Json], noted: Collection[str]) -> list[str]:
        """A port takes its network's port security when it is made, and keeps it when the network changes."""
        networks = self._inventory.objects["network"]
        return [
            port["id"]
            for port in own
            if port.get("port_security_enabled") is False
            and (port["id"] in noted or networks[port["network_id"]].get("port_security_enabled") is False)
        ]

    def own_ports(self, server: Json) -> list[Json]:
        return list(filter(self.is_own, self._inventory.ports_of(server["id"])))

    def is_own(self, port: Json) -> bool:
        return port["id"] not in self._inventory.ids

    def may_be_novas(self, server: Json, port: Json) -> bool:
        """Whether Nova may have made this port, and so would delete it (SRV-9). No API tells."""
        is_foreign = self._inventory.ids.get(port["id"], "").startswith(UNMANAGED)
        return (
            is_foreign
            and port["device_id"] == server["id"]
            and port.get("created_at", "~") >= server["created"]
        )

    def ports(self, server: Json, known: Resource[Server]) -> list[Json]:
        """Those attached, and those that Nova was given but has not bound, or never will."""
        ports = self._inventory.ports_of(server["id"])
        if server["status"] in ("BUILD", "ERROR"):
            given = [self._inventory.of("port", i["port"]) for i in known.values["interfaces"] if i["port"]]
            ports += [port for port in given if port and not port["device_id"]]
        return ports + self._inventory.unbound_ports(server, (known.cloud or {}).get("ports", ()))

    def pair(self, interfaces: list[Interface], ports: list[Json]) -> list[Json | None]:
        """The port of each interface, if it has one. Those whose MAC is known choose first."""
        free = list(ports)
        paired: list[Json | None] = [None] * len(interfaces)
        for position, interface in sorted(enumerate(interfaces), key=lambda each: not each[1]["mac_address"]):
            if port := next((port for port in free if self._fits(interface, port)), None):
                paired[position] = port
                free.remove(port)
        return paired

    def _fits(self, interface: Interface, port: Json) -> bool:
        if interface["port"] or not self.is_own(port):
            return interface["port"] == self._view.id_of(port["id"])
        subnets = {each["subnet"] for each in interface["fixed_ips"]} - {None}
        held = {each["subnet"] for each in read_fixed_ips(self._view, port["fixed_ips"])}
        if interface["network"] != self._view.id_of(port["network_id"]):
            return False
        if interface["mac_address"]:
            return bool(interface["mac_address"] == port["mac_address"])
        return subnets <= held

    def _interface(self, port: Json, is_born_unsecured: bool) -> Interface:
        interface: Interface = {
            "network": self._view.network_of(port["network_id"]),
            "port": self._view.id_of(port["id"]),
            "mac_address": port["mac_address"],
            "fixed_ips": read_port_addresses(self._view, port),
        }
        if self.is_own(port) and port.get("port_security_enabled") is False and not is_born_unsecured:
            interface["port_security_enabled"] = False
        if self.is_own(port) and (pairs := read_pairs(port, None)):
            interface["allowed_address_pairs"] = pairs
        return interface

    def _groups(self, own: list[Json], expected: list[str]) -> list[str]:
        """A server's groups are those of its own ports. If one port differs, that is what shows."""
        of_port = self._view.mapper(SecurityGroups).of_port
        found = [of_port(port) for port in own if port.get("port_security_enabled", True)]
        return next((groups for groups in found if groups != expected), expected)

    def _image(self, server: Json, written: str | None) -> str | None:
        """None for a server that boots from a volume, or whose image can no longer be named."""
        uuid, images = _image_id(server), self._cloud.images
        if not uuid or not images.get(uuid):
            return None
        return uuid if written == uuid else images.name(uuid)

    def _flavor(self, server: Json, written: str | None) -> str:
        token = _flavor_token(server)
        if written == token or (written and self.has_flavor(server, written)):
            return written
        return self._cloud.flavors.name(token) if "id" in server["flavor"] else token

    def has_flavor(self, server: Json, written: str) -> bool:
        flavor = self._cloud.flavors.get(written) or {}
        return flavor.get("id" if "id" in server["flavor"] else "name") == _flavor_token(server)


def _zone_spellings(server: Json) -> list[str]:
    zone, host = server.get("OS-EXT-AZ:availability_zone"), server.get("OS-EXT-SRV-ATTR:host")
    return [zone, f"{zone}:{host}"] if zone and host else [zone] if zone else []


def _image_id(server: Json) -> str | None:
    return server["image"]["id"] if server["image"] else None


def _flavor_token(server: Json) -> str:
    """Its id before microversion 2.47, and its name from then on."""
    return str(server["flavor"].get("id") or server["flavor"]["original_name"])
