"""The keys and ids of the parts of a project's automatic topology."""

from typing import NamedTuple

from topoplan.planner.model.resources import AUTOMATIC


class Part(NamedTuple):
    kind: str
    suffix: str = ""  # tells a topology's two subnets apart

    @property
    def name(self) -> str:
        """What Neutron calls it."""
        return f"auto_allocated_{self.kind}{self.suffix}"

    def key(self, project: str) -> str:
        return f"auto{self.suffix}[{project}]"

    def id(self, project: str) -> str:
        return f"{AUTOMATIC}/{self.kind}.{self.key(project)}"


AUTO_NETWORK = Part("network")
AUTO_SUBNETS = {4: Part("subnet", "_v4"), 6: Part("subnet", "_v6")}
AUTO_ROUTER = Part("router")


def project_in(key: str) -> str:
    """The project that a part's key names. It outlasts a renaming of the project."""
    return key.removesuffix("]").partition("[")[2]
