"""A pytest plugin: a private PostgreSQL server on a free loopback port, and ledgers on both databases."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",  # tests kill clients, never the machine
}
_EMPTYING = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid();
    DROP SCHEMA public CASCADE;
    CREATE SCHEMA public;
    GRANT USAGE ON SCHEMA public TO PUBLIC
"""


def find_binaries() -> Path | None:
    """The directory of `initdb` and `postgres`. Distributions keep it off the PATH."""
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    packaged = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *Path("/usr").glob("pgsql-*/bin/initdb")]
    directories = (initdb.parent for initdb in (*on_path, *sorted(packaged, reverse=True)))
    return next((directory for directory in directories if (directory / "postgres").exists()), None)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class PostgresServer:
    def __init__(self) -> None:
        self.port = free_port()
        self.password = secrets.token_hex(12)
        # PostgreSQL refuses to run as root.
        self.user_id = os.geteuid() or pwd.getpwnam("nobody").pw_uid
        self._numbers = itertools.count(1)
        self._spare: list[str] = []

    def url(self, database: str = "postgres", user: str = "topoplan") -> str:
        return f"postgresql://{user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement: str, database: str = "postgres") -> None:
        """Runs SQL as the superuser."""
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as connection:
            connection.execute(statement.encode())

    @contextmanager
    def database(self) -> Iterator[str]:
        """The URL of an empty database. Emptying a used one is far quicker than making another."""
        if self._spare:
            name = self._spare.pop()
        else:
            name = f"ledger{next(self._numbers)}"
            self.execute(f"CREATE DATABASE {name}")
        try:
            yield self.url(name)
        finally:
            self.execute(_EMPTYING, name)
            self._spare.append(name)


@contextmanager
def running_server(binaries: Path) -> Iterator[PostgresServer]:
    server = PostgresServer()
    with tempfile.TemporaryDirectory(prefix="topoplan-postgres-") as scratch:
        home = Path(scratch)
        launch = _launch_options(home, server.user_id)
        (home / "password").write_text(server.password)
        (home / "password").chmod(0o644)
        initdb = [binaries / "initdb", "--pgdata=data", "--username=topoplan", "--pwfile=password"]
        initdb += ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"]
        postgres = [binaries / "postgres", "-D", "data", "-p", str(server.port)]
        postgres += [f"--{name}={value}" for name, value in _SETTINGS.items()]
        with (home / "log").open("w") as log:
            subprocess.run(initdb, stdout=log, check=True, **launch)
            process = subprocess.Popen(postgres, stdout=log, stderr=log, **launch)
        try:
            _wait_until_ready(server, process, home / "log")
            yield server
        finally:
            process.send_signal(signal.SIGINT)  # "fast shutdown"
            process.wait()


def _launch_options(home: Path, user_id: int) -> dict[str, Any]:
    if user_id == os.geteuid():
        return {"cwd": home}
    group_id = pwd.getpwuid(user_id).pw_gid
    os.chown(home, user_id, group_id)
    return {"cwd": home, "user": user_id, "group": group_id, "extra_groups": []}


def _wait_until_ready(server: PostgresServer, process: subprocess.Popen[bytes], log: Path) -> None:
    import psycopg

    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return server.execute("SELECT 1")
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")


@pytest.fixture(scope="session")
def postgres_server() -> Iterator[PostgresServer]:
    binaries = find_binaries()
    if not binaries:
        give_up = pytest.fail if os.environ.get("TOPOPLAN_TEST_NO_SKIP") == "1" else pytest.skip
        give_up("PostgreSQL's server binaries (initdb, postgres) are not installed")
    with running_server(binaries) as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server: PostgresServer) -> Iterator[str]:
    """A fresh, empty database."""
    with postgres_server.database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def state(request: pytest.FixtureRequest, tmp_path: Path) -> str:
    """A location that has no ledger yet, once for each database."""
    if request.param == "sqlite":
        return str(tmp_path / "ledger" / "state.db")
    return str(request.getfixturevalue("postgres_url"))


@pytest.fixture(params=["to-sqlite", "to-postgresql"])
def second_state(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[str]:
    """As `state`, and apart from it."""
    if request.param == "to-sqlite":
        yield str(tmp_path / "second" / "state.db")
        return
    with request.getfixturevalue("postgres_server").database() as url:
        yield url
