import ast
from pathlib import Path

import portal

STAGES = [
    *("model", "stats", "read", "workspace", "conform", "burnin", "blame", "verdict", "ledger", "score"),
    *("document", "assessment", "pipeline", "render", "publish", "demo", "cli", "__main__"),
]
PACKAGE = Path(portal.__file__).parent


def imported_stages(source):
    for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "portal" and name[1:] and name[1] in STAGES)


def test_each_stage_imports_only_those_before_it():
    sources = [source for source in PACKAGE.rglob("*.py") if source != PACKAGE / "__init__.py"]
    assert len(sources) > len(STAGES)
    for source in sources:
        stage = source.relative_to(PACKAGE).parts[0].removesuffix(".py")
        later = {other for other in imported_stages(source) if STAGES.index(other) > STAGES.index(stage)}
        assert not later, source
