"""The commands of docs/openstack.md, which need a cloud."""

import pytest

from tests.test_docs import BLOCK, ROOT, Shell, run_console


@pytest.mark.openstack
def test_the_page_runs_from_top_to_bottom(tmp_path, admin, proxy, clouds):
    clouds(prod=proxy.cloud_entry("alice"))
    shell = Shell(tmp_path, tmp_path / "shell")
    blocks = BLOCK.findall((ROOT / "docs/openstack.md").read_text("utf-8"))
    assert [language for _, language, _, _ in blocks].count("console") == 5
    for _, _, title, block in blocks:
        if title:
            (tmp_path / title).parent.mkdir(exist_ok=True)
            (tmp_path / title).write_text(block)
        else:
            run_console(shell, block)
