"""The warning for a checkout that is behind what was applied."""

import pytest

from tests.workspaces.repository import PLATFORM, commit, git, ports


@pytest.fixture
def behind(repo):
    """On a branch that lacks main's last commit, which added port.api and described port.web."""
    git(repo.root, "init", "--quiet", "--initial-branch=main")
    repo.has(platform=PLATFORM, shop=ports("web", "db"), lab=ports("probe"))
    commit(repo.root)
    repo.apply_all()
    git(repo.root, "branch", "topic")
    repo.write("shop", ports("web", "db", "api").replace("web: {", "web: {description: new, "))
    commit(repo.root)
    repo.apply_all()
    git(repo.root, "switch", "--quiet", "topic")
    return repo


@pytest.mark.parametrize("target", ["shop", "--all"])
def test_a_plan_that_would_undo_an_apply_says_so(behind, target):
    (said,) = behind.said("warning", "plan", target).splitlines()
    assert said.startswith(
        f"checkout-behind: this checkout lacks the commit {git(behind.root, 'rev-parse', 'main')[:12]}"
    )
    assert said.endswith("would delete port.api and update port.web")


def test_a_change_that_undoes_nothing_is_quiet(behind):
    same = ports("web", "db", "api", "new").replace("web: {", "web: {description: new, ")
    behind.write("shop", same.replace("db: {", "db: {description: mine, "))
    behind.write("lab", "")
    assert behind.said("warning", "plan", "--all") == ""


def test_a_deletion_is_quiet_once_main_is_merged_and_outside_git(behind):
    git(behind.root, "merge", "--quiet", "main")
    behind.write("shop", ports("web"))
    assert behind.said("warning", "plan", "--all") == ""
    (behind.root / ".git").rename(behind.root / "no-git")
    assert behind.said("warning", "plan", "--all") == ""


def test_a_branch_that_lacks_a_whole_stack_is_not_told_to_destroy_it(behind):
    behind.has(platform=PLATFORM, lab=ports("probe"))
    (found,) = behind.json("plan", "--all")["diagnostics"]
    assert (found["code"], found["hint"].split(":")[0]) == ("stack-unlisted", "merge the main branch first")


def test_an_output_that_main_added_counts_too(behind):
    git(behind.root, "switch", "--quiet", "main")
    behind.write("lab", ports("probe") + "outputs: {url: here}")
    commit(behind.root)
    behind.apply_all()
    git(behind.root, "switch", "--quiet", "topic")
    assert behind.said("warning", "plan", "lab").endswith("would remove the output url")
