"""What a person says about how files are written, as edits of the profile, portal.toml or run.toml."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from portal.commands.files.edits import Edit, text_of
from portal.commands.files.filing import profile_name, supplier_id
from portal.commands.lookup import invalid
from portal.model.config.dialect import Dialect
from portal.model.config.run import RunOptions
from portal.model.config.settings import Profile, Settings
from portal.model.file_kinds import FileKind
from portal.model.problems import place
from portal.model.text.name_keys import header_key
from portal.read.layout.headings import Heading
from portal.workspace.contents import Workspace

NO_EVIDENCE = "(no evidence)"
"""The meaning of a column that is to be ignored."""


@dataclass(frozen=True)
class ReadingSettings:
    """Where the way to read some files is written down."""

    kind: FileKind
    file: str
    keys: tuple[str, ...] = ()

    @classmethod
    def of(cls, kind: FileKind, folder: str, supplier: str | None) -> ReadingSettings:
        if kind is FileKind.BURNIN:
            return cls(kind, f"{folder}/run.toml")
        if kind in (FileKind.RECORDS, FileKind.DEFECTS):
            return cls(kind, profile_name(supplier or ""))
        return cls(kind, "portal.toml", ("files", kind.value))

    def edit(self, *keys: str, value: object, append: bool = False) -> Edit:
        return Edit(self.file, (*self.keys, *keys), value, append)

    def dialect(self, root: Path, texts: Mapping[str, str]) -> Dialect:
        """As it would be with these new texts. A file with an error gives the defaults; the assessment names it."""
        try:
            document = tomllib.loads(texts.get(self.file) or text_of(root, self.file))
            if self.kind is FileKind.BURNIN:
                options = RunOptions.model_validate(document)
                return Dialect(encoding=options.encoding, columns=dict(options.column))
            if self.keys:
                folders = Settings.model_validate(document).files
                return next((dialect for folder, dialect in folders.items() if folder == self.keys[-1]), Dialect())
            return Profile.model_validate(document)
        except ValueError:
            return Dialect()


@dataclass(frozen=True)
class MappingChoices:
    """What a person has said of the files."""

    meanings: Mapping[str, str] = field(default_factory=dict)
    """By header."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By header."""
    options: Mapping[str, object] = field(default_factory=dict)
    """Keys such as `encoding`."""
    ignored: Sequence[str] = ()
    """Places, as `ignore` takes them."""
    inlets: Sequence[str] = ()
    """The files of a burn-in run that hold the coolant's temperature."""
    suppliers: Mapping[str, str] = field(default_factory=dict)
    """Who is meant by each name or vendor number in an export."""
    parts: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """The spec's part for each supplier and part number."""
    lot: str | None = None
    """Of the serials for which the files name none."""
    superseded: Sequence[str] = ()
    """The files that these correct or, of a filed one, itself."""


def meanings_of_earlier_runs(workspace: Workspace, headings: Sequence[Heading]) -> dict[str, str]:
    """By header. Each run has its own run.toml, so what was said of a header is carried to the next run."""
    earlier: dict[str, str] = {}
    for run in workspace.runs:
        settings = ReadingSettings.of(FileKind.BURNIN, f"{FileKind.BURNIN}/{run.name}", None)
        dialect = settings.dialect(workspace.root or Path(), {})
        earlier |= {name: header_key(header) for name, header in dialect.column_pairs}
    understood = {heading.field for heading in headings}
    unused = {header_key(heading.written): heading.written for heading in headings if not heading.field}
    return {unused[key]: name for name, key in earlier.items() if key in unused and name not in understood}


def edits_for(
    workspace: Workspace,
    settings: ReadingSettings,
    present: Dialect,
    mapping: MappingChoices,
    headings: Sequence[Heading],
) -> list[Edit]:
    """`headings` are those of the files that the person looks at."""
    return [
        *(settings.edit(key, value=value) for key, value in mapping.options.items()),
        *(settings.edit("ignore", value=entry, append=True) for entry in mapping.ignored),
        *(settings.edit("inlet", value=name, append=True) for name in mapping.inlets),
        *_column_edits(settings, present, mapping.meanings, headings),
        *(
            settings.edit("units", mapping.meanings.get(header, header), value=unit)
            for header, unit in mapping.units.items()
        ),
        *_name_edits(workspace, mapping),
    ]


def _column_edits(
    settings: ReadingSettings, present: Dialect, meanings: Mapping[str, str], headings: Sequence[Heading]
) -> Iterator[Edit]:
    """A header that these files lack keeps its meaning, as the files that were filed before may need it."""
    chosen: dict[str, str] = {}
    for header, name in meanings.items():
        if name == NO_EVIDENCE:
            yield settings.edit("ignore", value=place(None, column=header), append=True)
        elif chosen.setdefault(name, header) != header:
            invalid(f"{chosen[name]!r} and {header!r} cannot both be `{name}`. Choose one of them.")
    pointed_at = set(map(header_key, meanings))
    in_sight = pointed_at | {header_key(heading.written) for heading in headings}
    for name in dict.fromkeys([*present.columns, *chosen]):
        before = [header for each, header in present.column_pairs if each == name]
        dropped = in_sight if name in chosen else pointed_at
        headers = [header for header in before if header_key(header) not in dropped]
        if name in chosen:
            headers.append(chosen[name])
        if settings.kind is FileKind.BURNIN:  # a run has one header for a name
            yield settings.edit("column", name, value=next(reversed(headers), None))
        elif headers != before:
            yield settings.edit("columns", name, value=headers if headers[1:] else next(iter(headers), None))


def _name_edits(workspace: Workspace, mapping: MappingChoices) -> Iterator[Edit]:
    for written, meant in mapping.suppliers.items():
        yield Edit(profile_name(supplier_id(workspace, meant)), ("ids",), written, append=True)
    for (written, number), part in mapping.parts.items():
        supplier = supplier_id(workspace, mapping.suppliers.get(written, written))
        yield Edit(profile_name(supplier), ("parts", number), part)
