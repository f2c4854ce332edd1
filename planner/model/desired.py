"""What the files ask for, whatever their format version."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic

from topoplan.planner.model.diagnostics import Diagnostic
from topoplan.planner.model.resources import V
from topoplan.planner.model.site import Site
from topoplan.planner.model.versions import FIRST


@dataclass(frozen=True, slots=True)
class Lifecycle:
    moved_from: str | None = None  # a key; an instance of a `count` has its own, as `old[2]`
    ignore_changes: tuple[str, ...] = ()
    existing: bool = False
    stack: str | None = None  # narrows `existing`
    id: str | None = None  # narrows `existing`
    adopt: str | None = None


ORDINARY = Lifecycle()


@dataclass(slots=True)
class Declaration(Generic[V]):
    """One resource, or one instance of a `count`."""

    kind: str
    key: str
    # The attributes that were written, and only those, typed and canonical, with sets sorted.
    # References are declared keys. Never changed, so instances may share one.
    spec: V
    lifecycle: Lifecycle = ORDINARY

    @property
    def address(self) -> str:
        return f"{self.kind}.{self.key}"


# The attributes that `provider.allows` can speak of.
RESTRICTED = (
    *("mac_address", "fixed_ips", "floating_ip_address", "external_fixed_ips"),
    *("enable_snat", "shared", "external"),
)


@dataclass(frozen=True)
class ProviderChoice:
    name: str = "local"
    cloud: str | None = None
    region: str | None = None
    admin: bool | None = None  # whether the login is an admin; None goes by its roles
    allows: dict[str, bool] = field(default_factory=dict)  # where the cloud's policy is not the default


@dataclass
class Desired:
    stack: str = "default"
    stack_is_named: bool = False
    project: str | None = None
    version: str = FIRST
    provider: ProviderChoice = field(default_factory=ProviderChoice)
    site: Site | None = None
    declarations: list[Declaration] = field(default_factory=list)  # in no particular order
    forget: tuple[str, ...] = ()
    # Adds file, line and source to a diagnostic that names an address and a path.
    locate: Callable[[Diagnostic], Diagnostic] = field(default=lambda found: found, compare=False)
