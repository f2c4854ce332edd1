"""The ML2 mechanism driver that stands in for a data plane."""

from neutron_lib.plugins.ml2 import api


class Driver(api.MechanismDriver):
    """Binds any port on any host at once, and calls it ACTIVE."""

    def initialize(self):
        pass

    def bind_port(self, context):
        segment = context.segments_to_bind[0]
        context.set_binding(segment["id"], "ovs", {"port_filter": True}, status="ACTIVE")
