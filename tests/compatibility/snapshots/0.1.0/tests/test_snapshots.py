"""After a change that is meant, run `pytest --snapshot-update` and review the difference."""

PROD = ["stacks/app/prod.vars.yaml"]


def test_platform(topoplan, snapshot):
    assert topoplan.plan("stacks/platform") == snapshot


def test_app(app, snapshot):
    assert app == snapshot


def test_growing_prod_touches_nothing_that_runs(topoplan, snapshot):
    topoplan.apply("stacks/platform")
    topoplan.apply("stacks/app", var_files=PROD, variables={"web_servers": 3})
    plan = topoplan.plan("stacks/app", var_files=PROD, variables={"web_servers": 4})
    assert [(change.action, change.address) for change in plan.changes] == [("create", "server.web[4]")]
    assert plan == snapshot
