"""The action, the hook and the pipelines, as the programs that read them see them."""

import shlex
import shutil

import pytest
import yaml

from tests.integrations.programs import EXAMPLE, ROOT, program, run


def test_actionlint_accepts_the_workflows_and_their_use_of_the_action(tmp_path):
    # With the action in the repository itself, actionlint checks the inputs that it is given too.
    workflows = shutil.copytree(EXAMPLE / ".github/workflows", tmp_path / ".github/workflows")
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    for file in workflows.iterdir():
        file.write_text(file.read_text().replace("YOUR_ORG/topoplan@main", "./"))
    run("actionlint", "-shellcheck", program("shellcheck"), cwd=tmp_path)


@pytest.mark.parametrize(
    ("schema", "file"), [("github-actions", ROOT / "action.yml"), ("gitlab-ci", EXAMPLE / ".gitlab-ci.yml")]
)
def test_schemas_accept(schema, file):
    run("check-jsonschema", "--builtin-schema", f"vendor.{schema}", file)


def test_shellcheck_accepts_the_scripts():
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    jobs = yaml.safe_load((EXAMPLE / ".gitlab-ci.yml").read_text())
    scripts = [step["run"] for step in steps if "run" in step]
    scripts += [line for name in ("plan", "apply", "drift") for line in jobs[name]["script"]]
    run("shellcheck", "--shell=bash", ROOT / ".github/action.sh", "-", stdin="\n".join(scripts))


def test_pre_commit_accepts_the_hook_and_its_use(tmp_path):
    run("pre-commit", "validate-manifest", ROOT / ".pre-commit-hooks.yaml", PRE_COMMIT_HOME=str(tmp_path))
    run("pre-commit", "validate-config", EXAMPLE / ".pre-commit-config.yaml", PRE_COMMIT_HOME=str(tmp_path))


def test_the_examples_hooks_pass_until_a_stack_is_broken(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "repository"))
    entries = {
        hook["id"]: hook["entry"] for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    }
    (repo,) = yaml.safe_load((EXAMPLE / ".pre-commit-config.yaml").read_text())["repos"]
    commands = [[*shlex.split(entries[hook["id"]])[1:], *hook["args"]] for hook in repo["hooks"]]

    assert [cli(*command).exit_code for command in commands] == [0, 0, 0]
    (tmp_path / "repository/stacks/app/prod.vars.yaml").write_text("environment: prod\nweb_servers: many\n")
    assert [cli(*command).exit_code for command in commands] == [0, 0, 1]
