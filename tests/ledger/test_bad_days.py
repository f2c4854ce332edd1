"""Each of these gives a short error that names the cause and no password, and loses nothing."""

import os
import random
import resource
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.ledger.samples import sql
from tests.ledger.teams import PLATFORM, servers
from tests.ledger.wires import cut_wire
from tests.support.postgres import free_port
from topoplan.planner.ledger import Ledger

APPLY = ("apply", "shop", "--auto-approve")
COMMIT = b"COMMIT\0"  # as it ends a message on the wire
COMMANDS = (APPLY, ("plan", "shop"), ("show",), ("history",), ("state", "export"), ("state", "verify"))


def fails(teams, arguments, *causes):
    result = teams.run(*arguments, status=1)
    said = result.stderr
    assert [cause for cause in causes if cause not in said] == [], said
    assert len(said.splitlines()) <= 6, said
    password = teams.state.partition("@")[0].rpartition(":")[2]
    assert "@" not in teams.state or password not in result.stdout + said


def always_fails(teams, *causes):
    teams.write("shop", servers())
    for arguments in COMMANDS:
        fails(teams, arguments, *causes)


def test_a_server_that_is_down(on_sqlite):
    down = on_sqlite.at(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/net")
    always_fails(down, "ledger-unreachable", "Connection refused", "postgresql://me@127.0.0.1")


def test_a_server_that_never_answers(on_sqlite):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://me:hunter2@127.0.0.1:{mute.getsockname()[1]}/net?connect_timeout=2"
        fails(on_sqlite.at(url), ["history"], "ledger-unreachable", "timeout")


def test_a_wrong_password_database_or_option(on_postgres, postgres_server):
    wrong = on_postgres.state.replace(postgres_server.password, "hunter2")
    always_fails(on_postgres.at(wrong), "ledger-login", "password authentication failed")
    fails(on_postgres.at(postgres_server.url("absent")), APPLY, 'database "absent" does not exist')
    fails(on_postgres.at(f"{on_postgres.state}?sslmod=require"), APPLY, "sslmod")


def test_a_missing_driver(on_sqlite, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "topoplan.planner.ledger.backends.postgres", raising=False)
    url = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/net"
    fails(on_sqlite.at(url), ["history"], "ledger-driver-missing", "topoplan[postgres]")


def test_a_standby_that_only_reads(on_postgres):
    before = on_postgres.populate()
    on_postgres.write("shop", servers(count=2))
    standby = on_postgres.at(f"{on_postgres.state}?options=-cdefault_transaction_read_only%3Don")
    standby.run("plan", "shop")
    fails(standby, APPLY, "ledger-denied", "read-only transaction")
    assert on_postgres.export() == before


@pytest.mark.parametrize("at", [b"FROM topoplan_resources", b"COPY topoplan_claims", b"PGCOPY", COMMIT])
def test_a_connection_that_is_cut_before_the_commit_arrives(on_postgres, postgres_server, at):
    before = on_postgres.populate()
    on_postgres.write("shop", servers(count=2))
    with cut_wire(on_postgres.state, postgres_server.port, at) as url:
        fails(on_postgres.at(url), APPLY, "ledger-disconnected", "nothing was written")
    assert on_postgres.export() == before
    on_postgres.run(*APPLY, "--lock-timeout", 10)


@pytest.mark.parametrize("stays_down", [False, True])
def test_a_connection_that_is_cut_after_the_commit_arrives(on_postgres, postgres_server, stays_down):
    on_postgres.populate()
    on_postgres.write("shop", servers(count=2))
    with cut_wire(on_postgres.state, postgres_server.port, COMMIT, True, stays_down) as url:
        if stays_down:
            fails(on_postgres.at(url), APPLY, "ledger-commit-unknown", "plan again")
        else:
            on_postgres.at(url).run(*APPLY)
    on_postgres.run("plan", "shop", "--detailed-exitcode")
    on_postgres.run("state", "verify")


@pytest.fixture
def small_disk():
    """A real file system of 24 MB."""
    with tempfile.TemporaryDirectory(prefix="topoplan-disk-") as directory:
        mount = ["mount", "-t", "tmpfs", "-o", "size=24m,mode=0700", "tmpfs", directory]
        if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("mounting a small file system to fill takes root")
        try:
            yield Path(directory)
        finally:
            subprocess.run(["umount", "--lazy", directory], check=True)


@contextmanager
def filled(disk, but_for):
    status = os.statvfs(disk)
    (disk / "ballast").write_bytes(bytes(status.f_bavail * status.f_frsize - but_for))
    yield
    (disk / "ballast").unlink()


def survives_a_full_disk(teams, disk):
    before = teams.populate()
    teams.write("shop", servers(count=500))
    for room in (0, 150_000):
        with filled(disk, room):
            fails(teams, APPLY, "ledger-disk", "is full")
        assert teams.export() == before
    teams.run(*APPLY)
    teams.run("state", "verify")


def test_a_full_disk_under_sqlite(on_sqlite, small_disk):
    survives_a_full_disk(on_sqlite.at(small_disk / "state.db"), small_disk)


def test_a_full_disk_under_postgresql(on_sqlite, postgres_server, small_disk):
    os.chown(small_disk, postgres_server.user_id, -1)
    postgres_server.execute(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
    postgres_server.execute("CREATE DATABASE cramped TABLESPACE small")
    try:
        survives_a_full_disk(on_sqlite.at(postgres_server.url("cramped")), small_disk)
    finally:
        postgres_server.execute("DROP DATABASE cramped WITH (FORCE)")
        postgres_server.execute("DROP TABLESPACE small")


def test_a_full_disk_under_an_export(on_sqlite, small_disk):
    backup = small_disk / "backup.json"
    backup.write_text(before := on_sqlite.populate())
    with filled(small_disk, 0):
        fails(on_sqlite, ["state", "export", "--out", backup], "export-unwritable", "no space left")
    assert (backup.read_text(), list(small_disk.iterdir())) == (before, [backup])


def test_a_limit_on_the_size_of_files(on_sqlite):
    before = on_sqlite.populate()
    on_sqlite.write("shop", servers(count=500))
    process = on_sqlite.start(
        *APPLY, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**17, 2**17))
    )
    assert "ledger-disk" in process.communicate()[1]
    assert on_sqlite.export() == before


def test_a_file_that_may_only_be_read(on_sqlite, small_disk):
    teams = on_sqlite.at(small_disk / "state.db")
    before = teams.populate()
    teams.write("shop", servers(count=2))
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    teams.run("plan", "shop", "--detailed-exitcode", status=2)
    fails(teams, APPLY, "ledger-denied", "read-only")
    assert teams.export() == before


def test_a_read_only_copy_whose_latest_write_is_still_in_the_log(on_sqlite, small_disk):
    on_sqlite.populate()
    with Ledger(on_sqlite.state).read():  # keeps the log from being folded into the file
        on_sqlite.apply("shop", servers(count=2))
        subprocess.run(["cp", *Path(on_sqlite.state).parent.iterdir(), small_disk], check=True)
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert on_sqlite.at(small_disk / "state.db").export() == on_sqlite.export()


def test_a_file_that_is_no_ledger(on_sqlite):
    notes, other = on_sqlite.root / "notes.txt", on_sqlite.root / "other.db"
    notes.write_text("Remember the milk\n" * 100)
    sql(str(other), "CREATE TABLE recipes (name text)")
    for path, cause in ((notes, "not a SQLite database"), (other, "database of something else")):
        before = path.read_bytes()
        always_fails(on_sqlite.at(path), "not-a-ledger", cause)
        fails(on_sqlite.at(path), ["state", "migrate"], "not-a-ledger", cause)
        assert path.read_bytes() == before
    always_fails(on_sqlite.at(on_sqlite.root), "not-a-ledger", "a directory")


def test_a_file_of_one_byte_is_no_empty_ledger(on_sqlite):
    (path := on_sqlite.root / "short").write_text("x")
    always_fails(on_sqlite.at(path), "not-a-ledger")


def test_a_file_that_was_cut_short(on_sqlite):
    on_sqlite.populate()
    path = Path(on_sqlite.state)
    path.write_bytes(damaged := path.read_bytes()[:40_000])
    always_fails(on_sqlite, "ledger-corrupt", "state import")
    assert path.read_bytes() == damaged


def test_a_record_that_was_garbled(teams):
    teams.populate()
    sql(teams.state, "UPDATE topoplan_resources SET attributes = replace(attributes, 'cidr', 'cjdr')")
    for arguments in (APPLY, ("plan", "shop")):
        fails(teams, arguments, "ledger-corrupt", "subnet.backbone", "cidr")


def test_bytes_garbled_anywhere_in_a_file_never_end_in_a_traceback(on_sqlite):
    on_sqlite.populate()
    on_sqlite.write("shop", servers(count=2))
    sound, chance, verdicts = Path(on_sqlite.state).read_bytes(), random.Random(4), set()
    used = [position for position, byte in enumerate(sound) if byte]
    for number in range(int(os.environ.get("TOPOPLAN_TEST_GARBLINGS", 12))):
        damaged = bytearray(sound)
        for position in chance.sample(used, 3):
            damaged[position] ^= 1 << chance.randrange(8)
        (path := on_sqlite.root / f"{number}.db").write_bytes(damaged)
        for arguments in (("state", "verify"), ("history", "--value", "100"), *COMMANDS[1:5], APPLY):
            verdicts.add(on_sqlite.cli(*arguments, "--state", path, cwd=on_sqlite.root).exit_code)
    assert verdicts == {0, 1}


def test_a_ledger_from_a_newer_release(teams):
    teams.apply("platform", PLATFORM)
    sql(teams.state, "UPDATE topoplan_revision SET version_num = '9999'")
    always_fails(teams, "ledger-newer", "newer release", "upgrade topoplan")


def test_a_lock_that_is_held_too_long(teams):
    before = teams.populate()
    teams.write("shop", servers(count=2))
    with Ledger(teams.state).write("platform", 1):
        teams.run("plan", "shop")
        process = teams.start(*APPLY, "--lock-timeout", 2.1)
        said = process.communicate()[1]
    assert process.returncode == 1
    assert "Waiting up to 2.1 s for stack platform (" in said
    assert "is locked: waited 2.1 s for stack platform (" in said
    assert teams.export() == before
