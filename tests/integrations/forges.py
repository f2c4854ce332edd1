"""Just enough of GitHub and GitLab to run the example's pipelines: a runner for each, and their APIs.

The shell steps run as written. What a runner would fetch from elsewhere is stood in for.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import yaml

from tests.integrations.programs import ROOT, program

TOKEN = "a-token"
BIN = Path(sys.executable).parent


@dataclass
class Forge:
    """One repository with one pull request, number 7. The commit `merge` merged it."""

    url: str = ""
    comments: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # artifacts and packages

    def answer(self, method: str, path: str, body: bytes) -> Any:
        route, _, query = path.partition("?")
        match method, route.split("/")[3:]:
            case "GET", ["issues", "7", "comments"]:
                size, page = (int(parse_qs(query)[name][0]) for name in ("per_page", "page"))
                numbered = list(enumerate(self.comments))[size * (page - 1) : size * page]
                return [{"id": n, "body": text, "user": {"type": "Bot"}} for n, text in numbered]
            case "POST", ["issues", "7", "comments"]:
                self.comments.append(json.loads(body)["body"])
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number)] = json.loads(body)["body"]
            case "GET", ["commits", sha, "pulls"]:
                return [{"merged_at": "today", "head": {"sha": "head"}}] if sha == "merge" else []
            case "GET", ["actions", "workflows", "plan.yml", "runs"]:
                return {"workflow_runs": [{"id": 42}] if "head_sha=head&" in path else []}
            case "POST", ["merge_requests", "7", "notes"]:
                self.comments.append(parse_qs(body.decode())["body"][0])
            case "GET", ["repository", "commits", sha, "merge_requests"]:
                return [{"state": "merged", "iid": 7}] if sha == "merge" else []
            case "PUT", ["packages", "generic", *_]:
                self.files[path] = body
            case _:
                return self.files[path]
        return {}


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
class Runner:
    repository: Path
    forge: Forge
    secrets: dict[str, str]

    def checkout(self) -> Job:
        home = Path(tempfile.mkdtemp(dir=self.repository.parent))
        path = os.pathsep.join(
            [*(str(Path(program(name)).parent) for name in ("curl", "jq")), os.environ["PATH"]]
        )
        return Job(shutil.copytree(self.repository, home / "checkout"), {"PATH": path, "HOME": str(home)})


class GitHub(Runner):
    def run(self, name: str, commit: str = "merge") -> list[Job]:
        job = yaml.safe_load((self.repository / f".github/workflows/{name}.yml").read_text())["jobs"][name]
        context = {f"secrets.{key}": value for key, value in self.secrets.items()} | {"github.token": TOKEN}
        context["github.event.pull_request.number"] = "7" if name == "plan" else ""
        matrix = job["strategy"]["matrix"]["include"] if "strategy" in job else [{}]
        contexts = [context | {f"matrix.{key}": value for key, value in entry.items()} for entry in matrix]
        return [self.job(job["steps"], each, commit) for each in contexts]

    def job(self, steps: list[dict[str, Any]], context: dict[str, str], commit: str = "merge") -> Job:
        job = self.checkout()
        home = job.checkout.parent
        (home / "topoplan").symlink_to(BIN.parent)  # as if an earlier step of the job had installed it
        job.environment |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": self.forge.url,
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
                file = job.checkout / given["path"]
                self.forge.files[f"42/{given['name']}/{file.name}"] = file.read_bytes()
            case "actions/download-artifact":
                (job.checkout / given["path"]).mkdir()
                for name, content in self.forge.files.items():
                    if fnmatch(name, f"{given['run-id']}/{given['pattern']}/*"):
                        (job.checkout / given["path"] / Path(name).name).write_bytes(content)
            case _:
                assert action in ("actions/checkout", "actions/setup-python")


def _evaluated(mapping: dict[str, Any], context: dict[str, str]) -> dict[str, str]:
    expression = re.compile(r"\$\{\{ (\S+) \}\}")
    return {
        key: expression.sub(lambda m: context.get(m[1], ""), str(value)) for key, value in mapping.items()
    }


class GitLab(Runner):
    def run(self, name: str, commit: str = "merge") -> list[Job]:
        pipeline = yaml.safe_load((self.repository / ".gitlab-ci.yml").read_text())
        definition = pipeline.get(pipeline[name].get("extends"), {}) | pipeline[name]
        environment = self.secrets | {
            "CI_API_V4_URL": self.forge.url,
            "CI_COMMIT_SHA": commit,
            "CI_JOB_TOKEN": TOKEN,
            "CI_MERGE_REQUEST_IID": "7",
            "CI_PROJECT_ID": "1",
            "GITLAB_TOKEN": TOKEN,
        }
        exports = [f'export {key}="{value}"' for key, value in pipeline["variables"].items()]
        script = "\n".join([f'PATH="{BIN}:$PATH"', *exports, *definition["script"]])
        jobs = []
        for variables in definition.get("parallel", {"matrix": [{}]})["matrix"]:
            jobs.append(self.checkout())
            jobs[-1].shell(script, environment | variables)
        return jobs
