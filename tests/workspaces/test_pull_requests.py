"""Ten pull requests that are open at once: real git branches, PostgreSQL, and the manual's roles."""

import os
import random

import pytest

from tests.ledger.roles import manual_roles
from tests.workspaces.repository import BACKBONE, PLATFORM, Repository, commit, git

BORROWED = BACKBONE + "subnet_pools: {corp: {existing: true}}\n"
ADDITION = """
networks: {{{name}: {{}}}}
subnets: {{{name}: {{network: {name}, subnet_pool: corp, prefixlen: {length}}}}}
servers:
  {name}: {{count: {hosts}, image: debian-12, flavor: small, networks: [backbone, {name}]}}
"""


@pytest.mark.parametrize("seed", range(int(os.environ.get("TOPOPLAN_TEST_SEEDS", 1))))
def test_every_merge_applies_at_its_first_try_with_the_reviewed_values(
    cli, postgres_server, postgres_url, tmp_path, seed
):
    chance, root = random.Random(seed), tmp_path / "repository"
    with manual_roles(cli, postgres_server, postgres_url) as urls:
        main, reviewer = (Repository(cli, urls[role], root) for role in ("apply", "reserve"))
        for stack, body in (("platform", PLATFORM), ("teams/shop", BORROWED), ("teams/lab", BORROWED)):
            main.write(stack, body)
        (root / "workspace.yaml").write_text("name: infra\nstacks: [platform, teams/*]\n")
        git(root, "init", "--quiet", "--initial-branch=main")
        commit(root)
        main.apply_all()

        def review(name):
            """As the pipeline does: on the merge with the current main, under the pull request's name."""
            git(root, "switch", "--quiet", "--detach", name)
            git(root, "merge", "--quiet", "--no-edit", "main")
            plans = reviewer.plans("--reserve", name, "--out", f"../{name}.plan")
            assert not [each for plan in plans.values() for each in plan["diagnostics"]]
            return {
                (stack, c["address"]): c["after"] for stack, plan in plans.items() for c in plan["changes"]
            }

        reviewed = {}
        for number in range(10):
            name = f"pr{number}"
            stack = ["teams/shop", "teams/lab", f"teams/new{number}"][number % 3]
            git(root, "switch", "--quiet", "--create", name, "main")
            directory = root / stack if (root / stack).exists() else main.write(stack, BORROWED)
            addition = ADDITION.format(name=name, length=chance.randint(23, 27), hosts=chance.randint(1, 4))
            (directory / f"{name}.yaml").write_text(addition)
            commit(root, name)
            reviewed[name] = review(name)
            assert len(reviewed[name]) >= 3

        waiting = chance.sample(sorted(reviewed), 10)
        while waiting:
            name = waiting.pop()
            git(root, "switch", "--quiet", "main")
            git(root, "merge", "--quiet", "--no-ff", "--no-edit", name)
            main.run("apply", "--all", "--auto-approve", "--expect-plan", f"../{name}.plan")
            if waiting and chance.random() < 0.4:  # one that is behind by now is planned again
                again = chance.choice(waiting)
                assert review(again) == reviewed[again]

        promised = {key: after for changes in reviewed.values() for key, after in changes.items()}
        stacks = {stack for stack, _ in promised}
        assert {(stack, key): each for stack in stacks for key, each in main.show(stack).items()} == promised
        assert main.reserved() == {}
        main.run("plan", "--all", "--detailed-exitcode")
        main.run("state", "verify")
