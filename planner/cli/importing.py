"""The command `import`."""

from pathlib import Path
from typing import Annotated

import typer

from topoplan.planner.cli import options, output


def import_(
    stack: Annotated[str, typer.Option("--stack", metavar="NAME", help="The stack that is to own them.")],
    cloud: Annotated[
        str | None, typer.Option("--cloud", metavar="NAME", help="Of clouds.yaml. Default: OS_CLOUD.")
    ] = None,
    region: Annotated[
        str | None, typer.Option("--region", metavar="NAME", help="The cloud's region.")
    ] = None,
    project: Annotated[
        str | None, typer.Option("--project", metavar="NAME", help="Default: the login's project.")
    ] = None,
    all_projects: Annotated[
        bool, typer.Option("--all-projects", help="The whole cloud, for an admin.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="A new file. Default: standard output.")
    ] = None,
    state: options.State = None,
    output_format: options.Format = options.DataFormat.text,
) -> None:
    """Write a stack that adopts what an OpenStack cloud already has.

    Example: topoplan import --stack shop --out main.yaml
    """
    from topoplan.planner.api.importing import import_cloud, write_new
    from topoplan.planner.model.desired import ProviderChoice
    from topoplan.planner.model.wording import counted
    from topoplan.planner.render.stack_file import stack_file

    with output.reporting(output_format):
        choice = ProviderChoice("openstack", cloud, region)
        imported = import_cloud(options.normal(stack), choice, state, project, all_projects)
        text = stack_file(imported.document)
        if out:
            write_new(out, text)
    if output_format == "json":
        diagnostics = [each.as_json() for each in imported.diagnostics]
        output.print_json({"stack": stack, "ok": True, "yaml": text, "diagnostics": diagnostics})
        return
    output.report(imported.diagnostics)
    output.print_text(f"Wrote {out}, which adopts {counted(imported.adopted, 'object')}.\n" if out else text)
