"""The types and physical networks that the site allows (NET-3)."""

from collections.abc import Iterator

from topoplan.planner.engine.addresses.requests import is_made_anew
from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.model.diagnostics import Diagnostic, error, warning
from topoplan.planner.model.kinds.network import Network
from topoplan.planner.model.site import Site
from topoplan.planner.model.wording import listed, nearest


def site_problems(
    draft: Draft, wanted: Wanted[Network], values: Network, of_ranges: set[str]
) -> Iterator[Diagnostic]:
    """`of_ranges` are the physical networks that ranges name. A network that lives on is only warned."""
    problems = list(_problems(draft.site, values, of_ranges))
    if not (problems or values["network_type"]) and wanted.held and (held := wanted.held["network_type"]):
        problems = list(_problems(draft.site, values | {"network_type": held}, of_ranges))
    if problems and is_made_anew(draft, wanted, values):
        yield from problems
    elif not draft.capabilities.remote:  # where the cloud has it, the site must be wrong
        for each in problems:
            message = f"it keeps its segment, though {each.message}"
            yield warning("outside-site", message, "nothing breaks until it is replaced", path=each.path)


def _problems(site: Site, values: Network, of_ranges: set[str]) -> Iterator[Diagnostic]:
    network_type, name = values["network_type"], values["physical_network"]
    if network_type is None:
        if site.project_network_types is not None and not any(map(site.allows, site.project_network_types)):
            lacking = "type_drivers" if site.project_network_types else "tenant_network_types"
            message = f"the site's {lacking} has no type for a network that names none"
            yield error(
                "no-network-type", message, "set network_type here, or project_network_types in the site"
            )
    elif not site.allows(network_type):
        message = f"the site's type_drivers leaves out {network_type}"
        hint = f"it has {listed(site.type_drivers or ()) or 'none'}"
        yield error("no-network-type", message, hint, path=("network_type",))
    elif (
        name
        and (known := _physical_networks(site, network_type, of_ranges)) is not None
        and name not in known
    ):
        message = f"the site has no physical network {name} for {network_type} networks"
        close = nearest(name, known)
        hint = f"did you mean {close}?" if close else f"it has {listed(sorted(known)) or 'none'}"
        yield error("unknown-physical-network", message, hint, path=("physical_network",))


def _physical_networks(site: Site, network_type: str, of_ranges: set[str]) -> set[str] | None:
    """None if any name will do. Only ml2_conf.ini tells flat networks from those with VLANs."""
    stated, flat = site.physical_networks, site.flat_networks
    if network_type == "flat" and flat is not None:
        return None if "*" in flat else set(flat)
    return None if stated is None or "*" in stated else set(stated).difference(flat or ()) | of_ranges
