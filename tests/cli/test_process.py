"""What only a real process shows: imports, terminals, pipes, signals and locales."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from topoplan.planner.cli.app import COMMANDS

TOPOPLAN = str(Path(sys.executable).with_name("topoplan"))
MANY = """
    networks: {app: {}}
    subnets: {app: {network: app, cidr: 10.0.0.0/16}}
    servers: {web: {SERVER, count: 2000, networks: [app]}}
"""


def start(stack, *arguments, env=(), **streams):
    environment = os.environ | {"TOPOPLAN_STATE": str(stack.state), "TERM": "xterm"} | dict(env)
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    try:
        return subprocess.Popen([TOPOPLAN, *arguments], cwd=stack.directory, env=environment, **streams)
    finally:
        signal.signal(signal.SIGINT, usual)


def read_terminal(controller, until=None):
    shown = b""
    try:
        while not (until and until in shown) and (chunk := os.read(controller, 65536)):
            shown += chunk
    except OSError:  # the other end has closed
        pass
    return shown


@pytest.fixture
def terminal(stack):
    """Starts topoplan on a terminal, and returns the process and the end that a user sits at."""
    controller, device = pty.openpty()

    def launch(*arguments, env=()):
        process = start(stack, *arguments, env=env, stdin=device, stdout=device, stderr=device)
        os.close(device)
        return process, controller

    yield launch
    os.close(controller)


@pytest.mark.parametrize("arguments", [["--help"], ["plan", "--help"], ["state", "export", "--help"]])
def test_help_imports_no_database_schema_or_cloud_library(stack, arguments):
    _, log = start(stack, *arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.decode().splitlines()}
    heavy = {
        "sqlalchemy",
        "sqlite3",
        "alembic",
        "psycopg",
        "jsonschema",
        "jsonschema_rs",
        "openstack",
        "keystoneauth1",
    }
    assert "typer" in imported
    assert not imported & heavy


def test_a_plan_with_no_ledger_yet_imports_no_database_library(stack):
    _, log = start(
        stack.write("networks: {app: {}}"), "plan", env={"PYTHONPROFILEIMPORTTIME": "1"}
    ).communicate()
    assert b"topoplan.planner.engine" in log
    assert b"sqlalchemy" not in log


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(stack, terminal, environment, coloured):
    stack.write("networks: {app: {}}")
    process, controller = terminal("plan", env=environment)
    shown = read_terminal(controller)
    assert process.wait() == 0
    assert b"network.app" in shown
    assert (b"\x1b[1;32m+ network.app" in shown) == coloured


@pytest.mark.parametrize(("answer", "status"), [(b"yes\n", 0), (b"y\n", 1), (b"\x04", 1)])
def test_apply_asks(stack, terminal, answer, status):
    stack.write("networks: {app: {}}")
    process, controller = terminal("apply")
    assert b"+ network.app" in read_terminal(controller, until=b"Apply this plan?")
    os.write(controller, answer)
    read_terminal(controller)
    assert (process.wait(), stack.state.exists()) == (status, status == 0)


def test_an_answer_is_for_the_plan_that_was_shown(stacks, stack, terminal):
    stacks("platform").apply("segment_ranges: {r: {network_type: vxlan, minimum: 1, maximum: 9}}")
    stack.write("networks: {app: {}}")
    process, controller = terminal("apply")
    read_terminal(controller, until=b"Apply this plan?")
    stacks("rival").apply("networks: {app: {}}")
    os.write(controller, b"yes\n")
    assert b"vxlan 1, meant for network.app, is now held by network.app of stack rival" in read_terminal(
        controller
    )
    assert (process.wait(), stack.show()) == (1, {})


def test_slow_work_shows_progress_and_ctrl_c_ends_it_quietly(stack, terminal):
    os.mkfifo(stack.directory / "pipe")  # reading it waits for ever
    process, controller = terminal("plan", "pipe")
    shown = read_terminal(controller, until=b"Planning (")
    process.send_signal(signal.SIGINT)
    shown += read_terminal(controller)
    assert process.wait() == 130
    assert b"Planning (" in shown
    assert b"Traceback" not in shown


@pytest.mark.parametrize("output_format", ["text", "json"])
def test_a_closed_pipe_ends_quietly(stack, output_format):
    with start(stack.write(MANY), "plan", "--format", output_format) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/full")
def test_a_full_disk_under_standard_output_is_an_error(stack):
    with open("/dev/full", "w") as full:
        process = start(
            stack.write(MANY), "plan", "--format", "json", stdout=full, env={"TOPOPLAN_DEBUG": ""}
        )
    assert b"No space left on device" in process.communicate()[1]
    assert process.returncode == 1


def test_any_locale(stack):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    stack.write("networks: {сеть: {}}")
    assert b"network.\\u0441" in start(stack, "plan", env=ascii_only).communicate()[0]
    targeted = start(stack, "plan", "--target", "network.сеть", "--format", "json", env=ascii_only)
    assert '"address":"network.сеть"' in targeted.communicate()[0].decode()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("topoplan pl", "plan"),
        ("topoplan plan --det", "--detailed-exitcode"),
        ("topoplan plan --format m", "markdown"),
    ],
)
def test_completion(stack, words, expected):
    asking = {"_TOPOPLAN_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert start(stack, env=asking).communicate()[0].decode().split() == [expected]


@pytest.mark.parametrize("command", ["", "state", *(name for name, _, _ in COMMANDS)])
def test_every_help_has_an_example(cli, command):
    result = cli(*command.split(), "--help")
    assert result.exit_code == 0
    assert f"Example: topoplan {command}".strip() in " ".join(result.stdout.split())
