"""The list of commands. Each is loaded when it is called, as setting them all up would slow every start."""

from __future__ import annotations

import importlib
from typing import Any

import typer.main
from typer.core import TyperGroup

from portal.cli import system

# Each command, in the order of `--help`, and the module of this package whose `app` has it.
COMMAND_MODULES = {
    "demo": "demo",
    "init": "init",
    "serve": "serve",
    "assess": "assess",
    "check": "assess",
    "status": "status",
    "actions": "status",
    "build": "build",
    "read": "read",
    "form": "read",
    "burnin": "burnin",
    "trace": "trace",
    "sql": "trace",
    "complaint": "complaint.group",
    "decide": "decide",
    "publish": "pack",
    "verify": "pack",
    "review": "review",
    "export": "review",
    "sample": "sample",
}


class PortalGroup(TyperGroup):
    """The top command."""

    def main(self, *args: Any, **options: Any) -> Any:
        system.never_fail_to_encode()
        system.expand_file_arguments(self)
        # Typer would expand every argument on Windows, also typed text such as "~20 plates leak".
        options["windows_expand_args"] = False
        with system.cleaning_up_when_terminated():
            return super().main(*args, **options)

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMAND_MODULES)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # For a misspelt name, Typer suggests one of the commands that are loaded.
        wanted = [cmd_name] if cmd_name in COMMAND_MODULES else COMMAND_MODULES
        for name in wanted:
            if name not in self.commands:
                self._load(COMMAND_MODULES[name])
        return self.commands.get(cmd_name)

    def _load(self, module: str) -> None:
        holder = typer.Typer(rich_markup_mode=self.rich_markup_mode)
        holder.add_typer(importlib.import_module(f"portal.cli.{module}").app)
        group = typer.main.get_group(holder)
        system.expand_file_arguments(group)
        self.commands.update(group.commands)
