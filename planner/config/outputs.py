"""The top-level key `outputs`."""

import re

from topoplan.planner.config.late_keys import Late, Places, check_names
from topoplan.planner.config.quoting import quoted
from topoplan.planner.config.references import References, Referrer
from topoplan.planner.config.schema.validators import key_validator
from topoplan.planner.config.scopes import Scope
from topoplan.planner.config.substitution import Substitution
from topoplan.planner.config.yaml.places import Locator
from topoplan.planner.model.diagnostics import error, warning
from topoplan.planner.model.kinds import SECTIONS

# What users of Terraform would write.
_FOREIGN = re.compile(
    rf"(?<!\$)\$\{{(?:(?:module|local|data|{'|'.join(SECTIONS)})\.|\w{{1,40}}\()[^{{}}]{{0,200}}\}}"
)


def read_outputs(top: Scope, version: str, references: References, locator: Locator) -> Late | None:
    places: Places = {}
    for document in (each for each in top.documents if "outputs" in each.body):
        assert document.origin
        outputs, is_substituted = top.take_section(document, "outputs")
        key_validator(version, "outputs").check_keys(outputs or (), ("outputs",), document)
        substitution = Substitution(top.variables, document)
        for name, written in (outputs or {}).items():
            trail = ("outputs", name)
            if (first := locator.outputs.setdefault(name, document.origin)) is not document.origin:
                message = f"the output {quoted(name)} is repeated; it is also at {first.describe(trail)}"
                document.complain(error("duplicate-key", message, "keep one of them", path=trail))
            if not is_substituted and isinstance(written, str) and (foreign := _FOREIGN.search(written)):
                message = f"{quoted(foreign[0])} is no expression, so the output has it as text"
                hint = (
                    "names start with `var.` or a kind, as in server.team/red/web.ip; there are no functions"
                )
                document.complain(warning("not-an-expression", message, hint, path=trail))
            places[name] = [
                ((), written if is_substituted else substitution.apply(written, trail, may_be_late=True))
            ]
            check_names(
                {name: places[name]}, None, references, Referrer(("outputs",), document, top.namespace, None)
            )
    return Late(None, dict(sorted(places.items())), version, references) if places else None
