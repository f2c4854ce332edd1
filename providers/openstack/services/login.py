"""Logging in, with openstacksdk's reading of `clouds.yaml` and the `OS_*` variables."""

import re
import warnings
from typing import TYPE_CHECKING, Any

from topoplan.planner.applying.provider import Supervision
from topoplan.planner.model.desired import ProviderChoice
from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.resources import Values
from topoplan.providers.openstack.services.http import Service, persist

if TYPE_CHECKING:
    from keystoneauth1.session import Session

TIMEOUT = 120  # seconds for any one call, unless the cloud's `api_timeout` says otherwise
_CONNECTIONS = 100


class Login:
    """Who we are in one region of one cloud, and where its services are."""

    def __init__(self, choice: ProviderChoice) -> None:
        self._region, self._session = _configure(choice)
        plugin = self._region.get_auth()
        self._access = persist("logging in", lambda: plugin.get_access(self._session))
        if not self._access.project_id:
            hint = "set project_name in clouds.yaml, or OS_PROJECT_NAME"
            raise TopoplanError(error("cloud-login", "the login is not scoped to a project", hint))
        self.url: str = re.sub(r"(/v3)?/*$", "", plugin.auth_url)
        self.project_id: str = self._access.project_id
        self.project_name: str = self._access.project_name
        self.roles = {role.lower() for role in self._access.role_names}
        self.admin = "admin" in self.roles
        self.supervision = Supervision()  # an apply puts its own here

    def binding(self) -> Values:
        """The project goes by its id, which outlives a renaming."""
        region = self._region.get_region_name("network") or self._only_region()
        return {"provider": "openstack", "endpoint": self.url, "region": region, "project": self.project_id}

    def _only_region(self) -> str | None:
        """Where none is named, so that naming it later is not taken for another cloud."""
        endpoints = self._access.service_catalog.get_endpoints_data(service_type="network")
        return next((each.region_name for each in endpoints.get("network", ())), None)

    def keystone(self) -> Service:
        return Service("Keystone", self._session, f"{self.url}/v3", lambda: self.supervision)

    def service(self, name: str, service_type: str, project_id: str | None = None) -> Service:
        """The service as the login's project sees it, or as another in which the login has a role."""
        from keystoneauth1.exceptions import EndpointNotFound

        session, access = self._session, self._access
        if project_id not in (None, self.project_id):
            session, access = self._scoped_to(project_id)
        region = self._region.get_region_name(service_type) or None
        try:
            url = self._region.get_endpoint(service_type) or access.service_catalog.url_for(
                service_type, self._region.get_interface(service_type), region
            )
        except EndpointNotFound:
            message = f"the cloud lists no endpoint for {name}" + (f" in region {region}" if region else "")
            raise TopoplanError(error("cloud-service", message, "check the region and interface")) from None
        return Service(name, session, url.rstrip("/"), lambda: self.supervision)

    def _scoped_to(self, project_id: str | None) -> tuple["Session", Any]:
        from keystoneauth1.identity.v3 import Token
        from keystoneauth1.session import Session

        own = self._session
        plugin = Token(f"{self.url}/v3", persist("logging in", own.get_token) or "", project_id=project_id)
        session = Session(plugin, own.session, verify=own.verify, cert=own.cert, timeout=own.timeout)
        return session, persist("logging in", lambda: plugin.get_access(session))


def _configure(choice: ProviderChoice) -> tuple[Any, "Session"]:
    try:
        from keystoneauth1.exceptions import ClientException
        from keystoneauth1.session import TCPKeepAliveAdapter
        from openstack.config import OpenStackConfig
        from openstack.exceptions import SDKException
    except ImportError:
        hint = "install it with: pip install 'topoplan[openstack]'"
        raise TopoplanError(
            error("missing-extra", "the openstack provider needs openstacksdk", hint)
        ) from None
    from yaml import YAMLError

    hint = "name a cloud of clouds.yaml in provider.cloud or OS_CLOUD, or set the other OS_* variables"
    try:
        with warnings.catch_warnings(action="ignore"):  # the SDK's, about its own future
            where: Values = {"region_name": choice.region} if choice.region else {}
            region: Any = OpenStackConfig(app_name="topoplan").get_one(choice.cloud, **where)
            session = region.get_session()
    except YAMLError:  # its message would quote the line, which may hold a password
        raise TopoplanError(
            error("cloud-login", "clouds.yaml or secure.yaml is not valid YAML", hint)
        ) from None
    except (SDKException, ClientException, OSError, TypeError, AttributeError) as failure:
        message = f"no usable credentials for the cloud: {str(failure).rstrip('.')}"
        raise TopoplanError(error("cloud-login", message, hint)) from failure
    if not hasattr(session.auth, "get_access"):
        raise TopoplanError(error("cloud-login", "the cloud's auth_type does not log in to Keystone", hint))
    session.timeout = session.timeout or TIMEOUT
    for scheme in ("http://", "https://"):
        session.session.mount(scheme, TCPKeepAliveAdapter(pool_maxsize=_CONNECTIONS))
    return region, session
