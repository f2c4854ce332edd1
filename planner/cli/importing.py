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
    tags: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="TAG", help="Only objects with this tag. Repeatable: any of them."),
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="ID", help="Only the object with this id. Repeatable.")
    ] = None,
    tfstate: Annotated[
        str | None,
        typer.Option(
            "--from-tfstate",
            metavar="FILE",
            help="Only what this Terraform or OpenTofu state manages. - reads standard input.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="A new file. Default: standard output.")
    ] = None,
    state: options.State = None,
    output_format: options.Format = options.DataFormat.text,
) -> None:
    """Write a stack that adopts what an OpenStack cloud already has.

    Example: topoplan import --stack shop --out main.yaml
    """
    from topoplan.planner.api import importing
    from topoplan.planner.api.imports.selection import Scope
    from topoplan.planner.model.desired import ProviderChoice
    from topoplan.planner.model.wording import counted
    from topoplan.planner.render import handover

    if tfstate is not None and (all_projects or tags or ids):
        raise typer.BadParameter(
            "--all-projects, --tag and --id can't narrow or widen a state", param_hint="--from-tfstate"
        )
    with output.reporting(output_format):
        choice, stack = ProviderChoice("openstack", cloud, region), options.normal(stack)
        if tfstate is None:
            scope = Scope(project, all_projects, tags or (), ids or ())
            imported = importing.import_cloud(stack, choice, state, scope)
        else:
            imported = importing.import_terraform(stack, choice, state, project, tfstate)
        removed = out.with_name(handover.REMOVED_FILE) if out and out.name and imported.removed else None
        if out:
            importing.write_new({out: imported.text} | ({removed: str(imported.removed)} if removed else {}))
    if output_format == "json":
        diagnostics = [each.as_json() for each in imported.diagnostics]
        more = {"removed": imported.removed} if imported.removed else {}
        output.print_json(
            {"stack": stack, "ok": True, "yaml": imported.text, "diagnostics": diagnostics} | more
        )
        return
    output.report(imported.diagnostics)
    if out:
        output.print_text(f"Wrote {out}, which adopts {counted(imported.adopted, 'object')}.\n")
        if removed:
            output.print_text(f"Wrote {removed}, which is for Terraform.\n\n{handover.steps(str(removed))}")
    else:
        output.print_text(
            imported.text + (handover.as_yaml_comment(imported.removed) if imported.removed else "")
        )
