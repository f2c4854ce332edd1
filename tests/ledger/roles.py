"""The database roles, set up exactly as the manual says."""

import re
from contextlib import contextmanager
from pathlib import Path

from tests.ledger.samples import sql

MANUAL = Path(__file__).parents[2] / "docs" / "ledger.md"
ROLES = ("apply", "reserve", "plan")


@contextmanager
def manual_roles(cli, server, url):
    """By role, the URL of a ledger that has its tables and nothing in them."""
    before, after = re.findall(r"```sql\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    urls = {role: url.replace("//topoplan:", f"//topoplan_{role}:") for role in ROLES}
    sql(url, before.replace("change-me", server.password))
    try:
        assert cli("state", "migrate", "--state", urls["apply"]).exit_code == 0
        sql(urls["apply"], after)
        yield urls
    finally:
        for role in ROLES:
            sql(url, f"DROP OWNED BY topoplan_{role}; DROP ROLE topoplan_{role}")
