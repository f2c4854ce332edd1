"""What in the cloud would make a step fail. The plan is refused on these, before anything comes down.

Each kind has one function, which is given every step of that kind, with the object as the survey saw it.
What holds on the ledger too is the engine's to refuse.
"""

from collections.abc import Callable, Iterator

from topoplan.planner.model.diagnostics import Diagnostic
from topoplan.planner.model.plan import Step
from topoplan.providers.openstack.blockers import networks, ports, routers, servers
from topoplan.providers.openstack.blockers.context import Context
from topoplan.providers.openstack.services.http import Json

# The object is None where the plan makes it.
Blockers = Callable[[Context, Step, Json | None], Iterator[Diagnostic]]

BLOCKERS: dict[str, Blockers] = {
    "segment_range": networks.of_segment_range,
    "subnet_pool": networks.of_subnet_pool,
    "subnet": networks.of_subnet,
    "security_group": ports.of_security_group,
    "router": routers.of_router,
    "port": ports.of_port,
    "server": servers.of_server,
    "floating_ip": routers.of_floating_ip,
}
