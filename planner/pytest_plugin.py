"""The pytest fixture `topoplan`. pytest loads this module in every run, so it imports nothing until used."""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from topoplan.planner.api.sandbox import Sandbox


@pytest.fixture
def topoplan(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> "Sandbox":
    """`plan` and `apply` on a scratch ledger. It writes to no other ledger, and contacts no cloud."""
    from topoplan.planner.api.sandbox import Sandbox

    return Sandbox(tmp_path_factory.mktemp("topoplan"), pytestconfig.rootpath)
