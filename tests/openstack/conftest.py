import os

import pytest
import yaml

from tests.openstack import lab
from tests.openstack.driving import Stack
from tests.openstack.proxy import Proxy
from topoplan.providers.openstack.services import http

_LOGINS = {}


@pytest.fixture
def admin():
    """The admin's plain API on a lab that has just been reset."""
    lab.reset()
    return lab.Api("admin")


@pytest.fixture
def alice(admin):
    return lab.Api("alice")


@pytest.fixture
def clouds(tmp_path, monkeypatch):
    """Writes the only `clouds.yaml` that is read, from entries by name."""
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    path = tmp_path / "clouds.yaml"
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def write(**entries):
        path.write_text(yaml.safe_dump({"clouds": entries}))

    write()
    return write


@pytest.fixture
def proxy(clouds):
    """Each of the lab's users is a cloud of that name, reached through this proxy."""
    with Proxy(_LOGINS) as server:
        clouds(**{user: server.cloud_entry(user) for user in lab.PROJECTS})
        yield server


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr(http, "PAUSES", (0.05, 0.1, 0.2, 0.4))


@pytest.fixture
def stack_of(cli, tmp_path, admin, proxy):
    """Makes stacks on the lab, which share one ledger."""
    return lambda user, name="shop": Stack(cli, tmp_path / name, name, user, admin)


@pytest.fixture
def stack(stack_of):
    return stack_of("alice")
