"""Projects' quotas, and whether a plan's needs fit them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from topoplan.planner.model.diagnostics import Diagnostic, error
from topoplan.providers.openstack.services.cloud import Cloud


class Quota(NamedTuple):
    service: str
    name: str
    # The keys of its limit and of its use, in a service that has `/limits`.
    limit_key: str = ""
    used_key: str = ""


PORTS = Quota("network", "port")
Needs = dict[Quota, int]
_Usage = dict[Quota, tuple[int, int]]  # the limit, which is negative if there is none, and what is used


def _of_neutron(cloud: Cloud, project_id: str, quotas: Iterable[Quota]) -> _Usage:
    details = cloud.neutron.call("GET", f"/quotas/{project_id}/details")["quota"]
    known = ((quota, details[quota.name]) for quota in quotas if quota.name in details)
    return {quota: (each["limit"], each["used"] + each["reserved"]) for quota, each in known}


def _of_nova(cloud: Cloud, project_id: str, quotas: Iterable[Quota]) -> _Usage:
    query = None if project_id == cloud.login.project_id else {"tenant_id": project_id}
    limits = cloud.nova.call("GET", "/limits", query=query)["limits"]["absolute"]
    return {quota: (limits[quota.limit_key], limits[quota.used_key]) for quota in quotas}


SERVICES = {"network": _of_neutron, "compute": _of_nova}


def excesses(cloud: Cloud, project: str, service: str, needs: Needs) -> Iterator[Diagnostic]:
    if not (quotas := sorted(quota for quota in needs if quota.service == service)):
        return
    for quota, (limit, used) in SERVICES[service](cloud, cloud.project_id(project), quotas).items():
        if 0 <= limit < (total := used + needs[quota]):
            more = (
                f"needs {needs[quota]:,} more"
                if needs[quota] > 0
                else "could not build again what it deletes"
            )
            message = (
                f"project {project} has used {used:,} of its {quota.name} quota of {limit:,}, "
                f"and this plan {more}"
            )
            yield error("over-quota", message, f"ask for less, or have the quota raised to {total:,}")
