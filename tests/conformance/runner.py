"""Black-box cases, run through the command line.

A case is {name, rules, proof, steps}; `proof: neutron` marks one that was replayed on a real Neutron, and
`rules` names rows of docs/openstack-rules.md. Its steps share one ledger, unless it says `default_ledger`.
`report` and `source` say where a fault was seen. A step has:

  config    the text of main.yaml
  files     other files beside it, by name
  dir       the stack's directory (default "main"); a second stack uses another
  args      more arguments for `plan`
  refused   the plan must fail, with each of these texts in its errors; so must apply, changing nothing
  line      with `refused`: some error points at this line
  quiet     no warning may hold any of these texts
  warns     the warnings must hold each of these texts
  changes   the plan's changes, exactly: {address: action}
  order     pairs [earlier, later] of steps, each "op address"
  expect    {address: attributes} that `show` must then hold; null means absent
  outputs   {name: value} that `show` must then hold
  user_data {address: text} that `explain ADDRESS --user-data` must then print
  disruptions  the plan's disruptions, exactly: {address: [effect, ...]}

Every step that is not refused is also applied from its saved plan. It must then show what the plan
promised, leave the rest as it was, and plan nothing further.
"""

import json
import re
import shutil
from importlib.resources import files
from pathlib import Path

import jsonschema_rs
import yaml

CASES = Path(__file__).with_name("cases")
PLAN_SCHEMA = jsonschema_rs.validator_for(
    json.loads(files("topoplan.schemas").joinpath("plan.json").read_text())
)

_STEP_KEYS = {"config", "files", "dir", "args", "refused", "line", "warns", "changes", "order", "expect"}
_STEP_KEYS |= {"quiet", "outputs", "user_data", "disruptions"}
_HELD = ("addresses", "cidr", "segmentation_id", "mac_address")
_SHARED = re.compile(r"\.(auto(_v[46])?|default)\[")  # may come and go without a change


def load_cases(*names):
    """The cases of these files, such as "stacks"; without a name, of all."""
    paths = [CASES / f"{name}.yaml" for name in names] or sorted(CASES.glob("*.yaml"))
    return [case for path in paths for case in yaml.load(path.read_text("utf-8"), yaml.CSafeLoader)]


def run_case(cli, case, root, state):
    stacks = set()
    for step in case["steps"]:
        assert step.keys() <= _STEP_KEYS
        check = _check_refused if "refused" in step else _check_applied
        check(_Stack(cli, root, None if case.get("default_ledger") else state, step), step, stacks)


class _Stack:
    def __init__(self, cli, root, state, step):
        self._cli, self._state = cli, state
        self._directory = root / step.get("dir", "main")
        for path in self._directory.glob("[!.]*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for name, text in {"main.yaml": step["config"], **step.get("files", {})}.items():
            path = self._directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="")

    def run(self, *arguments, status=0):
        done = self._cli(*arguments, cwd=self._directory, env=self._state and {"TOPOPLAN_STATE": self._state})
        assert status in (None, done.exit_code), done.stderr + done.stdout
        return done

    def plan(self, *arguments, status=0):
        document = self.run("plan", *arguments, "--format", "json", status=status).json
        PLAN_SCHEMA.validate(document)
        return document

    def resources(self, name):
        return self.run("show", "--stack", name, "--format", "json", status=None).json.get("resources", {})


def _holds(actual, expected):
    """Mappings may have more keys; lists must match item by item."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            _holds(actual.get(key), each) for key, each in expected.items()
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list) and len(actual) == len(expected) and all(map(_holds, actual, expected))
        )
    return actual == expected and isinstance(actual, bool) == isinstance(expected, bool)


def _check_diagnostics(plan, severity, texts):
    found = [each for each in plan["diagnostics"] if each["severity"] == severity]
    said = " | ".join(" ".join(each[key] or "" for key in ("address", "message", "hint")) for each in found)
    assert found, f"no {severity}"
    for text in map(str, texts):
        pattern = re.escape(text) + (r"(?!\d)" if text[-1].isdigit() else "")
        assert re.search(pattern, said, re.IGNORECASE), f"no {severity} mentions {text!r}: {said}"
    return found


def _check_refused(stack, step, stacks):
    arguments = step.get("args", [])
    plan = stack.plan(*arguments, status=1)
    assert plan["ok"] is False
    errors = _check_diagnostics(plan, "error", step["refused"])
    if "line" in step:
        assert step["line"] in [each["line"] for each in errors], errors
    if "warns" in step:
        _check_diagnostics(plan, "warning", step["warns"])
    watched = sorted({*stacks, plan["stack"] or "default"})
    before = [stack.resources(name) for name in watched]
    stack.run("apply", "--auto-approve", *arguments, status=1)
    assert [stack.resources(name) for name in watched] == before, "a refused apply changed the ledger"


def _check_plan(plan, step):
    changes = {change["address"]: change["action"] for change in plan["changes"]}
    assert plan["ok"] is True
    assert len(changes) == len(plan["changes"]), "an address has two changes"
    assert changes == step.get("changes", changes), changes
    if "warns" in step:
        _check_diagnostics(plan, "warning", step["warns"])
    warned = " ".join(f"{each['address']} {each['message']} {each['hint']}" for each in plan["diagnostics"])
    assert not [text for text in step.get("quiet", []) if str(text).lower() in warned.lower()], warned
    if "disruptions" in step:
        expected = [
            (address, effect) for address, effects in step["disruptions"].items() for effect in effects
        ]
        assert sorted((each["address"], each["effect"]) for each in plan["disruptions"]) == sorted(expected)
    steps = [f"{each['op']} {each['address']}" for each in plan["steps"]]
    for earlier, later in step.get("order", []):
        assert steps.index(earlier) < steps.index(later), steps


def _check_untouched(plan, before, after):
    touched = {change[key] for change in plan["changes"] for key in ("address", "moved_from")}
    for address in sorted({*before, *after} - touched):
        if address in before and address in after:
            assert all(before[address].get(key) == after[address].get(key) for key in _HELD), address
        else:
            assert _SHARED.search(address), f"{address} came or went, though the plan did not touch it"


def _check_applied(stack, step, stacks):
    arguments = step.get("args", [])
    plan = stack.plan("--out", "../saved.plan", *arguments)
    _check_plan(plan, step)
    stacks.add(plan["stack"])
    before = stack.resources(plan["stack"])
    stack.run("apply", "--plan", "../saved.plan")
    shown = stack.resources(plan["stack"])
    _check_untouched(plan, before, shown)
    promised = [(change["address"], change["after"]) for change in plan["changes"]]
    for address, wanted in [*promised, *step.get("expect", {}).items()]:
        assert _holds(shown.get(address), wanted), f"{address} is {shown.get(address)}, not {wanted}"
    if "outputs" in step:
        assert (
            stack.run("output", "--stack", plan["stack"], "--format", "json").json["outputs"]
            == step["outputs"]
        )
        assert plan["outputs"] == step["outputs"]
    pairs = list(zip([None, *arguments], arguments, strict=False))
    variables = [each for previous, each in pairs if {"--var", "--var-file"} & {previous, each}]
    for address, text in step.get("user_data", {}).items():
        assert stack.run("explain", address, "--user-data", *variables).stdout == text
    again = stack.plan(*[each for previous, each in pairs if "--replace" not in (previous, each)])
    assert not again["changes"], again["changes"]
    assert again["outputs"] == plan["outputs"]
