"""`kill -9` in the middle of an apply. For a long run:

TOPOPLAN_TEST_KILLS=50 TOPOPLAN_TEST_SERVERS=2000 pytest -s tests/ledger/test_crashes.py
"""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from tests.ledger.samples import sql
from tests.ledger.teams import PLATFORM, servers

KILLS = int(os.environ.get("TOPOPLAN_TEST_KILLS", 3))
SERVERS = int(os.environ.get("TOPOPLAN_TEST_SERVERS", 400))
APPLY = ("apply", "shop", "--auto-approve", "--allow-mass-delete")


def is_writing(state, process):
    if "://" in state:
        mine = "application_name LIKE 'stack shop%' AND datname = current_database()"
        return bool(sql(state, f"SELECT 1 FROM pg_stat_activity WHERE {mine}"))
    try:
        return f"pid {process.pid})" in Path(f"{state}-holder").read_text()
    except FileNotFoundError:
        return False


def start_apply(teams, until_writing):
    process = teams.start(*APPLY, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while until_writing and process.poll() is None and not is_writing(teams.state, process):
        time.sleep(0.002)
    return process


def generation(number):
    """Each deletes every server of the one before, and creates as many."""
    return servers(f"web{number}", count=SERVERS)


def test_a_killed_apply_leaves_the_old_state_or_the_new_and_no_lock(teams):
    teams.apply("platform", PLATFORM)
    teams.apply("shop", generation(0))
    teams.write("shop", generation(1))
    started = time.monotonic()
    process = start_apply(teams, until_writing=True)
    locked = time.monotonic()
    assert process.wait() == 0
    whole, writing = time.monotonic() - started, time.monotonic() - locked

    chance, fates, number, new = random.Random(9), Counter(), 1, teams.show("shop")
    while fates.total() < KILLS:
        number += 1
        old = new
        teams.write("shop", generation(number))
        changes = teams.json("plan", "shop", "--allow-mass-delete")["changes"]
        new = {change["address"]: change["after"] for change in changes if change["after"]}

        # Most of an apply only reads, so three kills in four wait for it to take the lock.
        aimed = number % 4 != 0
        process = start_apply(teams, aimed)
        time.sleep(chance.uniform(0, writing if aimed else whole))
        process.kill()
        assert process.wait() in (-signal.SIGKILL, 0)

        teams.run("state", "verify")
        left = teams.show("shop")
        assert left in (old, new)
        teams.run(*APPLY, "--lock-timeout", 20)
        assert teams.show("shop") == new
        if process.returncode:  # or it had finished, which is no test
            fates["the old state" if left == old else "the new state"] += 1
        else:
            whole, writing = whole * 0.9, writing * 0.9
    assert teams.json("state", "verify")["applies"] == number + 2
    print(dict(fates))
