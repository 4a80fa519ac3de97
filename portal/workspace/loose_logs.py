"""Burn-in logs outside any workspace. This is separate from load.py, so that `portal burnin` starts quickly."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from portal.workspace.configuration import load_settings
from portal.workspace.contents import Run, Workspace
from portal.workspace.disk.folders import files_in


def loose_workspace(logs: Sequence[Path], root: Path) -> Workspace:
    """The logs as one run. The settings come from the portal.toml in `root`, if there is one."""
    files = tuple(files_in(logs))
    folder = logs[0] if logs[0].is_dir() else logs[0].parent
    return Workspace(settings=load_settings(root), runs=(Run(folder.resolve().name, files),))
