"""Writes the files that are made from the code: `make generated`. A test fails when they are out of date."""

import ast
import importlib
import inspect
import itertools
import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from portal.model.config.base import Model
from portal.model.config.run import RunOptions
from portal.model.config.settings import Profile, Settings
from portal.model.config.spec import Spec
from portal.model.problems import Code

ROOT = Path(__file__).parent.parent
MODELS = {"spec": Spec, "settings": Settings, "profile": Profile, "run": RunOptions}
STAGES = {
    "model": "Specs, profiles and settings",
    "read": "Reading files",
    "workspace": "The workspace",
    "conform": "Conformance",
    "burnin": "Burn-in",
    "blame": "Findings",
    "ledger": "Complaints, decisions and the ledger",
    "complaints": "Claims and suppliers' answers",
    "material": "Material status",
    "score": "Scores and the review",
    "render": "Pages",
    "publish": "The site and packs",
    "demo": "The demo",
    "cli": "Commands",
}
INTRO = """# Problem codes

Each problem has a stable code, its place (file, sheet, row, column) and a message with the cause and the fix.
An `error` means that an input or a request was refused, and gives exit status 4. A `warning` deserves a look.
A `note` only informs. `make generated` writes this page from the code.
"""


class WithDescriptions(GenerateJsonSchema):
    """Describes each key by the text under its field. If pydantic did so, every command would start more slowly."""

    def model_schema(self, schema):
        described = super().model_schema(schema)
        for model in reversed(schema["cls"].__mro__):
            for name, text in field_texts(model) if issubclass(model, Model) else ():
                described["properties"][name]["description"] = text
        return described


def field_texts(model):
    (definition,) = ast.parse(inspect.getsource(model)).body
    for field, below in itertools.pairwise(definition.body):
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr) and field.target.id in model.model_fields:
            yield model.model_fields[field.target.id].alias or field.target.id, inspect.cleandoc(below.value.value)


def codes_by_stage():
    seen = set()
    for stage, title in STAGES.items():
        found = []
        for source in sorted((ROOT / "portal" / stage).rglob("*.py")):
            if " = Code." in source.read_text(encoding="utf-8"):
                module = importlib.import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
                found += [code for code in vars(module).values() if isinstance(code, Code) and code not in seen]
                seen.update(found)
        if found:
            yield title, sorted(found, key=lambda code: code.name)


def generated():
    page = INTRO
    for title, codes in codes_by_stage():
        page += f"\n## {title}\n\n| Code | Severity | Meaning |\n| --- | --- | --- |\n"
        page += "".join(f"| `{code.name}` | {code.severity} | {code.meaning} |\n" for code in codes)
    schemas = {
        f"schemas/{name}.schema.json": model.model_json_schema(schema_generator=WithDescriptions)
        for name, model in MODELS.items()
    }
    texts = {name: json.dumps(schema, indent=2, ensure_ascii=False) + "\n" for name, schema in schemas.items()}
    return texts | {"docs/problems.md": page}


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, encoding="utf-8")
