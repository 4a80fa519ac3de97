"""Loads what the buyer wrote by hand: settings, specs and suppliers' profiles."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from portal.model.config.base import M, load_toml
from portal.model.config.settings import Profile, Settings
from portal.model.config.spec import Spec
from portal.model.file_kinds import ConfigKind
from portal.model.problems import Refused
from portal.workspace import codes
from portal.workspace.contents import Specs, file_name
from portal.workspace.disk.folders import entries
from portal.workspace.intake import Intake


def load_settings(root: Path) -> Settings:
    """Raises Refused: with a wrong time zone or policy, every later figure could be wrong."""
    path = root / "portal.toml"
    if not path.exists():
        return Settings()
    return load_toml(Settings, path, path.name)


def load_specs(intake: Intake, root: Path) -> tuple[Specs, dict[tuple[str, str], str]]:
    specs: Specs = {}
    files: dict[tuple[str, str], str] = {}
    for path, spec in _load_folder(intake, root / "specs", Spec, ConfigKind.SPEC):
        key = (spec.part, spec.revision)
        name = file_name(root, path)
        if key not in files:
            specs[key] = spec
            files[key] = name
        elif specs.get(key) != spec:
            message = f"{files[key]} is also {spec.part} revision {spec.revision}. Change `revision` in one of them."
            intake.problems.append(codes.SPEC_REPEATED(message, file=name))
            specs.pop(key, None)  # use neither of the two
    return specs, {key: files[key] for key in specs}


def load_profiles(intake: Intake, root: Path) -> dict[str, Profile]:
    loaded = _load_folder(intake, root / "suppliers", Profile, ConfigKind.PROFILE)
    return {path.stem: profile for path, profile in loaded}


def _load_folder(intake: Intake, folder: Path, model: type[M], kind: ConfigKind) -> Iterator[tuple[Path, M]]:
    for path in entries(folder):
        supplier = path.stem if kind == ConfigKind.PROFILE else None
        if path.suffix.lower() == ".toml" and (source := intake.take(path, kind, supplier)):
            try:
                yield path, load_toml(model, path, source.name)
            except Refused as refusal:
                intake.problems += refusal.problems
        elif ".toml" in path.name.lower() and path.suffix.lower() == ".txt":
            message = "Its name ends in .txt, so it was not read. Rename it to end in .toml."
            intake.problems.append(codes.FILE_MISPLACED(message, file=file_name(intake.root, path)))
