"""`topoplan export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from topoplan.planner.cli.options import DataFormat, Format, State, normal
from topoplan.planner.cli.output import print_text, print_verdict, reporting


class Language(StrEnum):
    ansible = "ansible"
    hosts = "hosts"
    dnsmasq = "dnsmasq"
    cloud_init = "cloud-init"
    csv = "csv"
    tfvars = "tfvars"


def export(
    language: Annotated[Language, Argument(metavar="FORMAT", help="What is to read it.", show_default=False)],
    state: State = None,
    # An empty export would wipe what its reader knows, so this holds even when it is not given.
    require_state: Annotated[bool, Option("--require-state", hidden=True)] = True,
    stack: Annotated[
        str | None, Option(metavar="NAME", help="Only this stack. Default: all of them.", show_default=False)
    ] = None,
    network: Annotated[
        str | None, Option(metavar="KEY", help="Only addresses on this network.", show_default=False)
    ] = None,
    server: Annotated[
        str | None,
        Option(metavar="KEY", help="The server that cloud-init is to configure.", show_default=False),
    ] = None,
    domain: Annotated[
        str | None, Option(metavar="NAME", help="Add this domain to host names.", show_default=False)
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Replace this file, whole or not at all.", show_default=False),
    ] = None,
    output_format: Format = DataFormat.text,
) -> None:
    """Write out the ledger for Ansible, dnsmasq and other tools.

    Example: topoplan export ansible --stack shop --out inventory.yaml
    """
    from topoplan.planner.api import exports
    from topoplan.planner.api.ledgers import open_ledger

    stack, network, server = (each and normal(each) for each in (stack, network, server))
    with reporting(output_format):
        ledger = open_ledger(state, require=require_state)
        made = exports.export(ledger, language, stack=stack, server=server, network=network, domain=domain)
        if out:
            exports.write_whole(out, made.text, ledger)
    if not out and output_format == "text":
        print_text(made.text)
    print_verdict(made.warnings, output_format, export=language.value, content=made.text)
