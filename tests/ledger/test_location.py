from pathlib import Path

import pytest

from topoplan.planner.ledger import Author, Ledger
from topoplan.planner.ledger.backends.location import parse_location
from topoplan.planner.model.diagnostics import TopoplanError


@pytest.mark.parametrize(
    ("url", "password"),
    [
        ("postgresql://me:hunter2@db:5433/net", "hunter2"),
        ("postgresql://me:hunter2%40%2F@db:5433/net", "hunter2@/"),
        ("postgresql://me:a@hunter2@db:5433/net", "a@hunter2"),
        ("postgresql://me:12/hunter2?x@db:5433/net", "12/hunter2?x"),
        ("postgresql://me@db:5433/net?password=hunter2", "hunter2"),
    ],
)
def test_a_password_reaches_the_driver_and_nothing_else(url, password):
    server = parse_location(url)
    assert server.parameters == {
        "user": "me",
        "password": password,
        "host": "db",
        "port": "5433",
        "dbname": "net",
    }
    assert Ledger(url).display == "postgresql://me@db:5433/net"
    assert "hunter2" not in repr(server)


@pytest.mark.parametrize(
    ("url", "parameters"),
    [
        ("postgres://db/net?sslmode=require", {"host": "db", "dbname": "net", "sslmode": "require"}),
        ("postgresql+psycopg://[::1]:5/net", {"host": "::1", "port": "5", "dbname": "net"}),
        ("postgresql:///net?host=/run/db", {"host": "/run/db", "dbname": "net"}),
        ("postgresql://a,b/net", {"host": "a,b", "dbname": "net"}),
        (
            "postgresql://me@a:5,[::1],c:7/net?target_session_attrs=primary",
            {
                "user": "me",
                "host": "a,::1,c",
                "port": "5,,7",
                "dbname": "net",
                "target_session_attrs": "primary",
            },
        ),
    ],
)
def test_the_usual_forms_of_url_are_read(url, parameters):
    server = parse_location(url)
    assert (server.display, server.parameters) == (url, parameters)


def test_the_options_after_a_password_are_kept():
    assert Ledger("postgresql://db/net?password=a%26b&sslmode=require").display.endswith(
        "net?sslmode=require"
    )


def test_the_second_host_serves_when_the_first_is_down(postgres_url):
    ledger = Ledger(postgres_url.replace("@", "@127.0.0.1:1,"))
    with ledger.write("shop", 1) as transaction:
        assert transaction.identity


def test_a_file_is_a_path_or_a_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forms = ["a b.db", "sqlite:///a%20b.db", f"sqlite:///{tmp_path}/a b.db"]
    assert {parse_location(form) for form in forms} == {Path(tmp_path, "a b.db")}


@pytest.mark.parametrize(
    "location",
    [
        "",
        ":memory:",
        "sqlite://",
        "mysql://me:hunter2@db/net",
        "postgresql://me:hunter2/net",
        "postgresql:/me:hunter2@db/net",
        " postgresql://me:hunter2@db/net",
        "host=db password=hunter2",
        "postgresql://db/net?password=a&hunter2=b",
        "postgresql://db/net?sslpassword=a&hunter2",
        "postgresql://db:5/net?password=a&b@hunter2",
    ],
)
def test_anything_else_is_refused_without_being_quoted(location):
    with pytest.raises(TopoplanError, match="ledger-location") as refusal:
        Ledger(location)
    assert "hunter2" not in repr(refusal.value.diagnostics)


def test_the_author_is_whoever_started_the_pipeline(monkeypatch):
    monkeypatch.delenv("TOPOPLAN_USER", raising=False)
    monkeypatch.setenv("GITHUB_ACTOR", "octo")
    assert Author.current().user == "octo"
    monkeypatch.setenv("TOPOPLAN_USER", "caf\udce9")
    assert Author.current().user == "caf?"


def test_a_renamed_stack_is_warned_of_in_its_own_ledger_even_if_that_is_named(cli, tmp_path):
    (tmp_path / "main.yaml").write_text("stack: old\nnetworks: {app: {}}")
    assert cli("apply", tmp_path, "--auto-approve").exit_code == 0
    (tmp_path / "main.yaml").write_text("stack: new\nnetworks: {app: {}}")
    plan = cli("plan", tmp_path, "--state", tmp_path / ".topoplan" / "state.db", "--format", "json").json
    assert [each["code"] for each in plan["diagnostics"]] == ["second-copy"]
