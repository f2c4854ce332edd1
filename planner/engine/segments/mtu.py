"""A network's MTU (NET-1)."""

from dataclasses import replace

from topoplan.planner.engine.draft import Draft, Wanted
from topoplan.planner.model.diagnostics import error, warning
from topoplan.planner.model.kinds.network import Network
from topoplan.planner.model.site import TUNNEL_TYPES, Site

SMALLEST_MTU = {4: 68, 6: 1280}  # that a subnet of each family can live with
_IP_HEADERS = {4: 20, 6: 40}


def largest_mtu(site: Site, network_type: str, physical_network: str | None) -> int:
    if network_type in TUNNEL_TYPES:
        header = {"vxlan": 30, "gre": 22, "geneve": site.geneve_header_size}[network_type]
        return min(site.mtu, site.path_mtu or site.mtu) - _IP_HEADERS[site.overlay_ip_version] - header
    return min(site.mtu, site.physical_network_mtus.get(physical_network or "") or site.mtu)


def settle_mtu(draft: Draft, wanted: Wanted[Network], values: Network) -> None:
    asked, network_type = values["mtu"], values["network_type"]
    limit = largest_mtu(draft.site, network_type, values["physical_network"]) if network_type else None
    if not asked and draft.capabilities.remote:
        # Only the cloud knows its underlay, so a worked-out MTU is not sent.
        lives_on = wanted.before and not draft.cause_to_replace(wanted, values)
        values["mtu"] = wanted.held["mtu"] if wanted.held and lives_on else None
    elif limit and (kept := _held_from_ipv4_overlay(draft, wanted, values, limit)):
        values["mtu"] = kept
        message = f"it keeps mtu {kept}, though {network_type} over IPv6 carries only {limit}"
        draft.report(wanted, warning("outside-site", message, f"write `mtu: {limit}`", path=("mtu",)))
    elif not asked:
        values["mtu"] = limit
        wanted.note(f"mtu {limit} is the most that a {network_type} network carries on this site")
    elif not network_type and draft.capabilities.remote:
        _check_for_likely_type(draft, wanted, values, asked)
    elif limit and asked > limit:
        message = (
            f"mtu {asked} is above {limit}, the most for {network_type} on an underlay of {draft.site.mtu}"
        )
        hint = "lower it, or state a larger `mtu` in the site"
        if not draft.capabilities.remote or draft.site_is_stated:
            draft.report(wanted, error("mtu-too-large", message, hint, path=("mtu",)))
        elif wanted.changes(values, "mtu"):
            message += "; no API shows this cloud's underlay"
            draft.report(wanted, warning("mtu-too-large", message, hint, path=("mtu",)))


def _held_from_ipv4_overlay(draft: Draft, wanted: Wanted[Network], values: Network, limit: int) -> int | None:
    """The MTU of a network that lives on, if it would be right for tunnels over IPv4."""
    if draft.site.overlay_ip_version == 4 or not wanted.before or draft.cause_to_replace(wanted, values):
        return None
    held, site = wanted.before.values["mtu"] or 0, replace(draft.site, overlay_ip_version=4)
    most = largest_mtu(site, values["network_type"] or "", values["physical_network"])
    return held if limit < held <= most and (values["mtu"] or most) == held else None


def _check_for_likely_type(draft: Draft, wanted: Wanted[Network], values: Network, asked: int) -> None:
    """Where Neutron chooses the type, it takes the first of the site's; most clouds put a tunnel there."""
    stated = draft.site.project_network_types
    likely = stated[0] if stated else "vxlan"
    if asked > (limit := largest_mtu(draft.site, likely, None)) and wanted.changes(values, "mtu"):
        chooses = "will choose" if stated else "may choose"
        message = f"mtu {asked} is above {limit}, the most for {likely}, which the cloud {chooses}"
        hint = "lower it, or state a larger `mtu` in the site"
        draft.report(wanted, (error if stated else warning)("mtu-too-large", message, hint, path=("mtu",)))
