"""Just enough of GitHub and GitLab to run the example's pipelines: a runner for each, and their APIs.

The shell steps run as written. What a runner would fetch from elsewhere is stood in for.
"""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs
from zipfile import ZipFile

import yaml

from tests.integrations.programs import ROOT, program
from tests.workspaces.repository import git

TOKEN = "a-token"
BIN = Path(sys.executable).parent


@dataclass
class Request:
    """A pull request, or a merge request."""

    head: str
    state: str = "opened"
    merge: str | None = None  # the commit


@dataclass
class Forge:
    """One repository."""

    url: str = ""
    requests: dict[int, Request] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # artifacts and packages
    applied: list[str] = field(default_factory=list)  # the commits of the successful applies, newest first

    def answer(self, method: str, path: str, body: bytes) -> Any:
        route, _, text = path.partition("?")
        query = {name: value for name, (value,) in parse_qs(text).items()}
        match method, route.split("/")[3:]:
            case "GET", ["issues", _, "comments"]:
                size, page = int(query["per_page"]), int(query["page"])
                numbered = list(enumerate(self.comments))[size * (page - 1) : size * page]
                return [{"id": n, "body": text, "user": {"type": "Bot"}} for n, text in numbered]
            case "POST", ["issues", _, "comments"]:
                self.comments.append(json.loads(body)["body"])
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number)] = json.loads(body)["body"]
            case "GET", ["commits", sha, "pulls"]:
                return [
                    {"number": n, "merged_at": "today", "head": {"sha": e.head}} for n, e in self._merged(sha)
                ]
            case "GET", ["actions", "workflows", "apply.yml", "runs"]:
                assert (query["branch"], query["status"]) == ("main", "success")
                return {"workflow_runs": [{"head_sha": each} for each in self.applied]}
            case "GET", ["actions", "artifacts"]:
                name = query["name"]
                about = {
                    "expired": False,
                    "created_at": "today",
                    "archive_download_url": f"{self.url}/{name}",
                }
                run = {"workflow_run": {"head_sha": name.removeprefix("plan-")}}
                return {"artifacts": [about | run] * (f"/{name}" in self.files)}
            case "POST", ["merge_requests", _, "notes"]:
                self.comments.append(parse_qs(body.decode())["body"][0])
            case "GET", ["merge_requests", number]:
                return {"state": self.requests[int(number)].state}
            case "GET", ["repository", "commits", sha, "merge_requests"]:
                return [{"state": "merged", "iid": n, "sha": each.head} for n, each in self._merged(sha)]
            case "GET", ["pipelines"]:
                assert (query["ref"], query["status"], query["source"]) == ("main", "success", "push")
                return [{"sha": each} for each in self.applied]
            case "PUT", ["packages", "generic", *_]:
                self.files[path] = body
            case _:
                return self.files[path]
        return {}

    def _merged(self, commit: str) -> list[tuple[int, Request]]:
        return [(number, each) for number, each in self.requests.items() if each.merge == commit]


@contextmanager
def serving() -> Iterator[Forge]:
    forge = Forge()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def respond(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not any(value.endswith(TOKEN) for value in self.headers.values()):
                return self.send_error(401)
            try:
                answer = forge.answer(self.command, self.path, body)
            except KeyError:
                return self.send_error(404)
            content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
            return None

        do_GET = do_POST = do_PATCH = do_PUT = respond

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        forge.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield forge
        finally:
            server.shutdown()


@dataclass
class Job:
    """A checkout of its own, and what its steps printed."""

    checkout: Path
    environment: dict[str, str]
    log: str = ""
    ok: bool = True

    def shell(self, script: str, environment: dict[str, str]) -> None:
        result = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self.checkout,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        self.log += result.stdout + result.stderr
        self.ok = result.returncode == 0


@dataclass
class Runner(ABC):
    repository: Path  # with git
    forge: Forge
    secrets: dict[str, str]

    def run(self, name: str, request: int | None = None) -> Job:
        """The job of that name, for a request or else for the newest commit of main."""
        commit = self.forge.requests[request].head if request else git(self.repository, "rev-parse", "main")
        job = self._run(name, request, commit)
        if name == "apply" and job.ok:
            self.forge.applied.insert(0, commit)
        print(job.log)
        return job

    @abstractmethod
    def _run(self, name: str, request: int | None, commit: str) -> Job: ...

    def checkout(self, commit: str) -> Job:
        home = Path(tempfile.mkdtemp(dir=self.repository.parent))
        path = os.pathsep.join(
            [*(str(Path(program(name)).parent) for name in ("curl", "jq")), os.environ["PATH"]]
        )
        git(home, "clone", "--quiet", self.repository, "checkout")
        git(home / "checkout", "switch", "--quiet", "--detach", commit)
        return Job(home / "checkout", {"PATH": path, "HOME": str(home)})


class GitHub(Runner):
    def _run(self, name: str, request: int | None, commit: str) -> Job:
        job = yaml.safe_load((self.repository / f".github/workflows/{name}.yml").read_text())["jobs"][name]
        context = {f"secrets.{key}": value for key, value in self.secrets.items()} | {"github.token": TOKEN}
        if request:
            context["github.event.pull_request.number"] = str(request)
            context["github.event.pull_request.head.sha"] = commit
        if "if" in job:
            assert job["if"] == "${{ !github.event.pull_request.merged }}"
        is_skipped = "if" in job and self.forge.requests[request].state == "merged"
        return self.job([] if is_skipped else job["steps"], context, commit)

    def job(self, steps: list[dict[str, Any]], context: dict[str, str], commit: str = "main") -> Job:
        job = self.checkout(git(self.repository, "rev-parse", commit))
        home = job.checkout.parent
        (home / "topoplan").symlink_to(BIN.parent)  # as if an earlier step of the job had installed it
        job.environment |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": self.forge.url,
            "GITHUB_BASE_REF": "main",
            "GITHUB_REF_NAME": "main",
            "GITHUB_WORKFLOW_REF": "infrastructure/.github/workflows/apply.yml@refs/heads/main",
            "GITHUB_OUTPUT": str(home / "output"),
            "GITHUB_REPOSITORY": "infrastructure",
            "GITHUB_SHA": commit,
            "GITHUB_STEP_SUMMARY": str(home / "summary"),
            "GITHUB_WORKSPACE": str(job.checkout),
            "RUNNER_TEMP": str(home),
        }
        self._steps(job, steps, context)
        return job

    def _steps(self, job: Job, steps: list[dict[str, Any]], context: dict[str, str]) -> None:
        output = Path(job.environment["GITHUB_OUTPUT"])
        for step in steps:
            if not job.ok:
                return
            output.write_text("")
            if "run" in step:
                assert "${{" not in step["run"], "an expression in a script could become a command"
                job.shell(step["run"], _evaluated(step.get("env", {}), context))
            else:
                self._use(
                    job, step["uses"].partition("@")[0], _evaluated(step.get("with", {}), context), context
                )
            for name, value in (line.split("=", 1) for line in output.read_text().splitlines()):
                context[f"steps.{step.get('id')}.outputs.{name}"] = value

    def _use(self, job: Job, action: str, given: dict[str, str], context: dict[str, str]) -> None:
        match action:
            case "YOUR_ORG/topoplan":
                definition = yaml.safe_load((ROOT / "action.yml").read_text())
                inputs = {
                    name: about.get("default", "") for name, about in definition["inputs"].items()
                } | given
                inner = context | {f"inputs.{name}": value for name, value in inputs.items()}
                self._steps(job, definition["runs"]["steps"], inner)
                outputs = _evaluated({name: o["value"] for name, o in definition["outputs"].items()}, inner)
                Path(job.environment["GITHUB_OUTPUT"]).write_text(
                    "".join(f"{k}={v}\n" for k, v in outputs.items())
                )
            case "actions/upload-artifact":
                with ZipFile(packed := io.BytesIO(), "w") as archive:
                    archive.write(job.checkout / given["path"], Path(given["path"]).name)
                self.forge.files[f"/{given['name']}"] = packed.getvalue()
            case _:
                assert action in ("actions/checkout", "actions/setup-python")


def _evaluated(mapping: dict[str, Any], context: dict[str, str]) -> dict[str, str]:
    expression = re.compile(r"\$\{\{ (\S+) \}\}")
    return {
        key: expression.sub(lambda m: context.get(m[1], ""), str(value)) for key, value in mapping.items()
    }


class GitLab(Runner):
    def _run(self, name: str, request: int | None, commit: str) -> Job:
        pipeline = yaml.safe_load((self.repository / ".gitlab-ci.yml").read_text())
        environment = self.secrets | {
            "CI_API_V4_URL": self.forge.url,
            "CI_COMMIT_SHA": commit,
            "CI_DEFAULT_BRANCH": "main",
            "CI_JOB_TOKEN": TOKEN,
            "CI_MERGE_REQUEST_IID": str(request or ""),
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_PROJECT_ID": "1",
            "GITLAB_TOKEN": TOKEN,
        }
        exports = [f'export {key}="{value}"' for key, value in pipeline["variables"].items()]
        job = self.checkout(commit)
        job.shell("\n".join([f'PATH="{BIN}:$PATH"', *exports, *pipeline[name]["script"]]), environment)
        return job
