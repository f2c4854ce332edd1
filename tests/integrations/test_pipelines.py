"""The example repository's pipelines, with their shell steps run against PostgreSQL."""

import re
import shutil
from uuid import uuid4

import pytest
from sqlalchemy import make_url

from tests.integrations.forges import TOKEN, GitHub, GitLab, serving
from tests.integrations.programs import EXAMPLE, ROOT


@pytest.fixture
def repository(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "repository")


@pytest.fixture
def forge():
    with serving() as forge:
        yield forge


@pytest.fixture
def secrets(cli, repository, postgres_server, postgres_url):
    """A ledger that was set up as docs/ci.md says: the platform applied, and a role that only reads."""
    assert (
        cli("apply", repository / "stacks/platform", "--state", postgres_url, "--auto-approve").exit_code == 0
    )
    url = make_url(postgres_url)
    reader = url.set(username=f"reader_{uuid4().hex}", password="not-to-be-shown")
    (grants,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    grants = grants.replace("topoplan_reader", reader.username).replace("CHANGE-ME", reader.password)
    postgres_server.execute(grants, url.database)
    return {
        "TOPOPLAN_STATE": postgres_url,
        "TOPOPLAN_READ_STATE": reader.render_as_string(hide_password=False),
    }


@pytest.fixture(params=[GitHub, GitLab])
def runner(request, repository, forge, secrets):
    return request.param(repository, forge, secrets)


def passed(jobs):
    print(*(job.log for job in jobs), sep="\n")
    assert not any("not-to-be-shown" in job.log for job in jobs)
    return [job.ok for job in jobs]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_what_was_reviewed_is_applied_and_nothing_else(runner, repository, forge, secrets, cli):
    def servers():
        shown = cli("show", "--stack", "app-prod", "--state", secrets["TOPOPLAN_STATE"], "--format", "json")
        return [address for address in shown.json.get("resources", ()) if address.startswith("server.")]

    assert passed(runner.run("plan")) == [True, True, True]
    assert ["no changes" in comment for comment in forge.comments] == [True, False, False]
    assert "`server.web[3]`" in forge.comments[2]

    edit(repository / "stacks/app/prod.vars.yaml", "web_servers: 3", "web_servers: 9")
    assert passed(runner.run("apply")) == [False]
    assert servers() == []
    assert passed(runner.run("drift")) == [True, True, False]

    edit(repository / "stacks/app/prod.vars.yaml", "web_servers: 9", "web_servers: 3")
    assert passed(runner.run("plan")) == [True, True, True]
    assert passed(runner.run("apply")) == [True]
    assert len(servers()) == 4


def test_a_merge_to_another_stack_in_between_spoils_no_plan(repository, forge, secrets, cli):
    def apply(name):
        options = ["--var-file", f"stacks/app/{name}.vars.yaml", "--state", secrets["TOPOPLAN_STATE"]]
        assert cli("apply", "stacks/app", *options, "--auto-approve", cwd=repository).exit_code == 0

    runner = GitHub(repository, forge, secrets)
    apply("prod")
    assert passed(runner.run("plan")) == [True, True, True]
    edit(repository / "stacks/app/prod.vars.yaml", "web_servers: 3", "web_servers: 4")
    apply("prod")
    assert passed(runner.run("apply")) == [True]


def test_a_push_that_nobody_reviewed_is_not_applied(runner):
    (job,) = runner.run("apply", commit="direct")
    assert not job.ok
    assert "no reviewed plan" in job.log


def test_a_refused_plan_is_posted_and_fails_the_job(runner, repository, forge):
    edit(repository / "stacks/app/main.yaml", "networks: [back]", "networks: [bakc]")
    assert passed(runner.run("plan")) == [True, False, False]
    assert "bakc" in forge.comments[1]


@pytest.fixture
def action(repository, forge, secrets):
    """Runs the action as the only step of a pull request's job. Gives the job and the step's outputs."""

    def run(**inputs):
        given = {"path": "stacks/platform", "state": secrets["TOPOPLAN_READ_STATE"]}
        given |= {name.replace("_", "-"): value for name, value in inputs.items()}
        context = {"github.event.pull_request.number": "7"}
        step = {"id": "it", "uses": "YOUR_ORG/topoplan@main", "with": given}
        job = GitHub(repository, forge, secrets).job([step], context)
        return job, {name: context[f"steps.it.outputs.{name}"] for name in ("changes", "markdown")}

    return run


def test_the_action_keeps_one_comment_up_to_date(action, repository, forge):
    forge.comments += ["on the first page"] * 120
    assert action(comment_token=TOKEN)[1]["changes"] == "false"
    edit(repository / "stacks/platform/main.yaml", "maximum: 119", "maximum: 129")
    job, outputs = action(comment_token=TOKEN)

    assert outputs["changes"] == "true"
    (comment,) = forge.comments[120:]
    assert "1 to update" in comment
    with open(outputs["markdown"]) as markdown, open(job.environment["GITHUB_STEP_SUMMARY"]) as summary:
        assert comment.partition("\n")[2] == markdown.read() == summary.read()


def test_the_action_annotates_the_line_of_an_error(action, repository):
    edit(repository / "stacks/platform/main.yaml", "maximum: 119", "maximun: 119")
    job, _ = action()
    assert not job.ok
    assert re.search(r"^::error file=stacks/platform/main.yaml,line=13,.*maximun", job.log, re.MULTILINE)


def test_the_action_passes_arguments_as_they_are(action, forge):
    arguments = "--var\nenvironment=dev\n--var\nflavor=$(echo big) *; 'x'"
    job, _ = action(path="stacks/app", arguments=arguments, comment_token=TOKEN)
    assert job.ok, job.log
    assert "$(echo big) *;" in forge.comments[0]


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ({"state": ""}, "'state' is empty"),
        ({"state": "misspelt.db"}, "misspelt.db"),
        ({"command": "destroy"}, "must be plan, apply or drift"),
        ({"command": "apply"}, "needs the reviewed plan"),
        ({"comment_token": "wrong"}, "pull-requests: write"),
    ],
)
def test_the_action_says_what_is_wrong_with_its_inputs(action, inputs, complaint):
    job, _ = action(**inputs)
    assert not job.ok
    assert complaint in job.log
