"""Failed calls, sorted into those that pass and those that are the cloud's verdict."""

import time
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

from topoplan.planner.model.diagnostics import Diagnostic, TopoplanError, error

if TYPE_CHECKING:
    from requests import Response

_LONGEST_MESSAGE = 500
_LONGEST_WAIT = 120.0


class CloudError(TopoplanError):
    """A call that the cloud refused. Asking again would get the same answer."""

    def __init__(self, diagnostic: Diagnostic, status: int | None = None, name: str | None = None) -> None:
        super().__init__(diagnostic)
        self.status = status
        self.name = name  # Neutron's own name for the error


class PassingError(CloudError):
    """A call that got no answer, or was told to come back later."""

    def __init__(self, call: str, what: str, status: int | None = None, wait: float = 0) -> None:
        hint = "check the endpoint and the network, then run again; api_timeout in clouds.yaml sets the wait"
        super().__init__(error("cloud-unreachable", f"{call} {what}", hint), status)
        self.wait = wait

    @property
    def may_have_landed(self) -> bool:
        return self.status != 429


def failure_of(call: str, response: "Response") -> CloudError:
    """The error that a reply with a status of 400 or more stands for."""
    status = response.status_code
    name, message = _explanation(response)
    # Neutron also uses 503 for verdicts, such as NoNetworkAvailable, but it names those.
    if status in (408, 429, 502, 504) or (status == 503 and name in (None, "ServiceUnavailable")):
        return PassingError(call, f"kept failing with {status}: {message}", status, _retry_after(response))
    answer = f"{call} was refused with {' '.join(filter(None, [str(status), name]))}: {message}"
    if status == 401:
        hint = "check the credentials and the project in clouds.yaml or the OS_* variables"
        return CloudError(error("cloud-login", answer, hint), status, name)
    if status == 403:
        hint = "use a login that may do this, or ask the cloud's operator"
        return CloudError(error("cloud-forbidden", answer, hint), status, name)
    hint = "plan again: the cloud may have changed, or may hold something that this login cannot see"
    return CloudError(error("cloud-refused", answer, hint), status, name)


def _explanation(response: "Response") -> tuple[str | None, str]:
    """Every service wraps its message in a mapping with one key; a gateway sends anything at all."""
    try:
        ((wrapper, detail),) = response.json().items()
        name, message = detail.get("type") if wrapper == "NeutronError" else None, str(detail["message"])
    except (ValueError, AttributeError, KeyError):
        name, message = None, response.reason or "no reason given"
    return name, " ".join(message.split())[:_LONGEST_MESSAGE].rstrip(".")


def _retry_after(response: "Response") -> float:
    text = response.headers.get("Retry-After", "0")
    try:
        wait = int(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
    except ValueError:
        return 0
    return min(wait, _LONGEST_WAIT)
