"""Networks. The engine knows all that blocks their steps."""

from typing import ClassVar

from topoplan.planner.model.kinds.network import NETWORK, Network
from topoplan.providers.openstack.neutron_mapper import NeutronMapper, stated
from topoplan.providers.openstack.services.http import Json
from topoplan.providers.openstack.services.neutron import NeutronCollection


class Networks(NeutronMapper[Network]):
    kind = NETWORK
    collection = NeutronCollection("/networks", "network")
    extensions: ClassVar = {
        "network_type": "provider",
        "external": "external-net",
        "mtu": "net-mtu-writable",
        "port_security_enabled": "port-security",
    }
    is_shareable = True
    bulk = 50

    def values(self, thing: Json, known: Network | None) -> Network:
        external, hidden = thing.get("router:external", False), known or NETWORK.defaults
        values: Network = self.common(thing, known) | {
            "network_type": thing.get("provider:network_type", hidden["network_type"]),
            "physical_network": thing.get("provider:physical_network", hidden["physical_network"]),
            "segmentation_id": thing.get("provider:segmentation_id", hidden["segmentation_id"]),
            "mtu": thing.get("mtu", hidden["mtu"]),
            "shared": thing["shared"],
            "external": external,
            "is_default": bool(external and thing.get("is_default")),
            "port_security_enabled": thing.get("port_security_enabled", True),
        }
        return values

    @staticmethod
    def is_left_open(values: Network) -> bool:
        return values["network_type"] is None

    def fields(self, values: Network) -> Json:
        return {
            "name": values["name"],
            "mtu": values["mtu"],
            "shared": values["shared"],
            "router:external": values["external"],
            "is_default": values["is_default"],
            "port_security_enabled": values["port_security_enabled"],
        }

    def new_body(self, values: Network, written: Network) -> Json:
        segment = {
            "provider:network_type": values["network_type"],
            "provider:physical_network": values["physical_network"],
            "provider:segmentation_id": values["segmentation_id"],
        }
        body = super().new_body(values, written) | stated(segment)
        if not self.cloud.neutron.offers("port-security"):
            del body["port_security_enabled"]
        return body
