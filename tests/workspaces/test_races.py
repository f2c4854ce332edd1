"""Processes that reserve and apply at once, and `kill -9` in `apply --all`. For a long run:

TOPOPLAN_TEST_KILLS=50 pytest -s tests/workspaces/test_races.py
"""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from tests.ledger.samples import sql
from tests.workspaces.repository import PLATFORM, TEAM, Repository, ports

KILLS = int(os.environ.get("TOPOPLAN_TEST_KILLS", 3))
RACERS = 16


def values_in(plan):
    after = [change["after"] for change in plan["changes"]]
    found = [each.get(name) for each in after for name in ("segmentation_id", "cidr")]
    return [value for value in found + [ip for each in after for ip in each.get("addresses", ())] if value]


def race(repo, number, gate):
    """Half reserve and then apply just that, a quarter only reserve, and a quarter only apply."""
    name, target = f"team{number}", ["--all"] if number % 2 else [f"team{number}"]
    gate.wait()
    if number % 8 < 6:
        plan = repo.json("plan", *target, "--reserve", name, "--out", "reviewed.plan")
    if number % 8 < 4:
        repo.run("apply", "--plan", "reviewed.plan")
    elif number % 8 >= 6:
        plan = repo.json("apply", *target, "--auto-approve")
    (repo.root / "told.json").write_text(json.dumps(plan.get("stacks", [plan])[0]))


def test_processes_that_reserve_and_apply_at_once_never_share_a_value(on_either):
    on_either.apply("platform", PLATFORM)
    body = TEAM + "---\n" + ports("a", "b", "c")
    clones = [Repository(on_either.cli, on_either.state, on_either.root / str(n)) for n in range(RACERS)]
    forking = multiprocessing.get_context("fork")  # with nothing to import, they start at the same moment
    gate = forking.Barrier(RACERS)
    racers = [
        forking.Process(target=race, args=(clone.has(f"repo{n}", **{f"team{n}": body}), n, gate))
        for n, clone in enumerate(clones)
    ]
    for each in racers:
        each.start()
    for each in racers:
        each.join()
    assert [each.exitcode for each in racers] == [0] * RACERS

    told = [json.loads((clone.root / "told.json").read_text()) for clone in clones]
    values = [value for plan in told for value in values_in(plan)]
    assert len(set(values)) == len(values) == 5 * RACERS
    assert {name for name, _ in on_either.reserved()} == {
        f"team{n}" for n in range(RACERS) if n % 8 in (4, 5)
    }
    for clone, plan in zip(clones, told, strict=True):
        clone.run("apply", "--all", "--auto-approve")
        assert clone.show(plan["stack"]) == {change["address"]: change["after"] for change in plan["changes"]}
    on_either.run("state", "verify")


def is_writing(state, process):
    if "://" in state:
        mine = "application_name LIKE 'a workspace%' AND datname = current_database()"
        return bool(sql(state, f"SELECT 1 FROM pg_stat_activity WHERE {mine}"))
    try:
        return f"pid {process.pid})" in Path(f"{state}-holder").read_text()
    except FileNotFoundError:
        return False


def start_writing(repo):
    process = repo.start(
        "apply", "--all", "--auto-approve", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None and not is_writing(repo.state, process):
        time.sleep(0.002)
    return process


def test_a_killed_apply_leaves_all_stacks_old_or_all_new(on_either):
    repo, names = on_either, [f"team{n}" for n in range(12)]

    def write(generation):
        repo.has(platform=PLATFORM, **dict.fromkeys(names, ports(f"a{generation}", f"b{generation}")))

    def held():
        return Counter(
            each["key"][1:] for each in repo.json("state", "export")["resources"] if each["kind"] == "port"
        )

    write(0)
    repo.apply_all()
    write(1)
    process, locked = start_writing(repo), time.monotonic()
    while is_writing(repo.state, process):
        time.sleep(0.002)
    writing = time.monotonic() - locked
    assert process.wait() == 0

    chance, fates, generation = random.Random(9), Counter(), 1
    while fates.total() < KILLS:
        write(generation := generation + 1)
        process = start_writing(repo)
        time.sleep(chance.uniform(0, 1.1 * writing))
        process.kill()
        assert process.wait() in (-signal.SIGKILL, 0)
        repo.run("state", "verify")
        ((left, number),) = held().items()
        assert (int(left), number) in ((generation - 1, 24), (generation, 24))
        repo.run("apply", "--all", "--auto-approve", "--lock-timeout", 20)
        if process.returncode:  # or it had finished, which is no test
            fates["all new" if int(left) == generation else "all old"] += 1
        else:
            writing *= 0.8
    assert held() == {str(generation): 24}
    print(dict(fates))
