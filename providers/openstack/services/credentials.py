"""Reading `clouds.yaml` and the `OS_*` variables, as the `openstack` command does."""

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topoplan.planner.model.desired import ProviderChoice
from topoplan.planner.model.diagnostics import TopoplanError, error
from topoplan.planner.model.resources import Values

if TYPE_CHECKING:
    from keystoneauth1.session import Session

TIMEOUT = 120  # seconds for any one call, unless the cloud's `api_timeout` says otherwise
_CONNECTIONS = 100
_HINT = "name a cloud of clouds.yaml in provider.cloud or OS_CLOUD, or set the other OS_* variables"
_SETTINGS = ("region_name", "interface", "cacert", "cert", "key")
_DEFAULT_DOMAIN = ("default_domain", "default_domain_id", "default_domain_name")
# By a part of the `auth_type`: its secret, and the other things that it needs, each with its spellings.
_CREDENTIALS: dict[str, tuple[str, list[tuple[str, ...]]]] = {
    "password": (
        "password",
        [
            ("username", "user_id"),
            ("project_name", "project_id", "trust_id"),
            ("user_domain_name", "user_domain_id", *_DEFAULT_DOMAIN),
            ("project_domain_name", "project_domain_id", *_DEFAULT_DOMAIN),
        ],
    ),
    "applicationcredential": (
        "application_credential_secret",
        [("application_credential_id", "application_credential_name")],
    ),
}


def configure(choice: ProviderChoice) -> tuple[Any, "Session"]:
    """The SDK's settings of one region, and a session that has yet to log in."""
    try:
        from keystoneauth1.exceptions import ClientException
        from keystoneauth1.session import TCPKeepAliveAdapter
        from openstack.exceptions import SDKException
    except ImportError:
        hint = "install it with: pip install 'topoplan[openstack]'"
        raise TopoplanError(
            error("missing-extra", "the openstack provider needs openstacksdk", hint)
        ) from None
    from yaml import YAMLError

    try:
        with warnings.catch_warnings(action="ignore"):  # the SDK's, about its own future
            region = _region(choice)
            session = region.get_session()
    except YAMLError:  # its message would quote the line, which may hold a password
        raise _unusable("clouds.yaml or secure.yaml is not valid YAML") from None
    except (SDKException, ClientException, OSError, TypeError, AttributeError) as failure:
        hint = "correct provider.region or OS_REGION_NAME" if "valid region" in str(failure) else _HINT
        raise _unusable(f"no usable credentials for the cloud: {str(failure).rstrip('.')}", hint) from failure
    if not hasattr(session.auth, "get_access"):
        raise _unusable("the cloud's auth_type does not log in to Keystone")
    session.timeout = session.timeout or TIMEOUT
    for scheme in ("http://", "https://"):
        session.session.mount(scheme, TCPKeepAliveAdapter(pool_maxsize=_CONNECTIONS))
    return region, session


def _region(choice: ProviderChoice) -> Any:
    """The SDK alone ignores the variables once a cloud is named."""
    from openstack.config import OpenStackConfig

    config: Any = OpenStackConfig(app_name="topoplan")
    settings = _from_variables(_SETTINGS) | ({"region_name": choice.region} if choice.region else {})
    entry = config.get_one(choice.cloud, validate=False, **settings).config
    for name in ("cacert", "cert", "key"):
        is_used = entry.get(name) and (name != "cacert" or entry.get("verify") is not False)
        if is_used and not os.access(Path(entry[name]).expanduser(), os.R_OK):
            hint = f"correct `{name}` in clouds.yaml, or OS_{name.upper()}"
            raise _unusable(f"the file {entry[name]}, which `{name}` names, is missing or unreadable", hint)
    return config.get_one(choice.cloud, **settings, auth=_lacking_credentials(entry))


def _lacking_credentials(entry: Values) -> Values:
    """Variables only fill gaps, so that those left from another cloud never change who logs in."""
    auth = entry.get("auth") or {}
    lacking: Values = {}
    for method, (secret, others) in _CREDENTIALS.items():
        if method in (entry.get("auth_type") or "password"):
            for spellings in (("auth_url",), (secret,), *others):
                if not any(map(auth.get, spellings)):
                    lacking |= _from_variables(spellings)
            if (auth | lacking).get("auth_url") and not (auth | lacking).get(secret):
                hint = f"put it in clouds.yaml or secure.yaml, or set OS_{secret.upper()}"
                raise _unusable(f"the login has no {secret}", hint)
    return lacking


def _from_variables(names: tuple[str, ...]) -> Values:
    return {name: value for name in names if (value := os.environ.get(f"OS_{name.upper()}"))}


def _unusable(message: str, hint: str = _HINT) -> TopoplanError:
    return TopoplanError(error("cloud-login", message, hint))
