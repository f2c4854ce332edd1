import pytest


@pytest.fixture(params=["dev", "prod"])
def app(request, topoplan):
    """The plan that builds one environment from nothing, on top of the platform."""
    topoplan.apply("stacks/platform")
    plan = topoplan.plan("stacks/app", var_files=[f"stacks/app/{request.param}.vars.yaml"])
    assert plan.ok, plan  # a refused plan has no changes, and would pass every policy
    return plan
