"""The dock: scan a serial to see whether the plate may be built, and type its re-tests."""

from __future__ import annotations

from collections.abc import Sequence

from flask import Blueprint, url_for
from werkzeug.wrappers import Response

from portal.commands.files.filing import FileChange, folder_for, free_name
from portal.commands.files.typed import Cell, Quantity, Test, retest_row, tests_of, workbook_of
from portal.commands.lookup import invalid, specs_of
from portal.material.lookup import actions_about, status_of
from portal.model.config.dialect import Dialect
from portal.model.file_kinds import FileKind
from portal.model.material import Material, MaterialReason
from portal.model.problems import Problem
from portal.model.rows import ActionRow, CheckRow, MaterialRow, rows_of, whole_rows_of
from portal.model.statuses import Status
from portal.model.text.shell import command
from portal.verdict.wording import describe_check
from portal.workbench.buttons import find_action
from portal.workbench.forms import Form, form
from portal.workbench.layout import page
from portal.workbench.pages import site_names
from portal.workbench.recording import change_files, submit
from portal.workbench.state import FormResult, server_state, snapshot

blueprint = Blueprint("dock", __name__)


@blueprint.get("/work/dock")
def scan() -> str:
    assessment = snapshot().assessment
    serial = form().text("serial")
    units = status_of(assessment.material, [serial] if serial else [])
    return page(
        "dock",
        "Dock",
        serial=serial,
        units=whole_rows_of(units, MaterialRow),
        failures=_failures,
        is_usable=bool(serial) and bool((units["material"] == Material.USABLE).all()),
        actions=whole_rows_of(actions_about(assessment.actions, units), ActionRow) if serial else [],
        todo=find_action(form().text("todo")),
        paths=site_names(),
        commands=[command("status", serial)] if serial else [],
    )


def _failures(unit: MaterialRow) -> list[str]:
    """The readings by which it fails, in words."""
    assessment = snapshot().assessment
    if unit["reason"] != MaterialReason.FAILED:
        return []
    spec = specs_of(assessment, unit["supplier"], [unit["lot"]])[unit["lot"]]
    failed = assessment.checks.filter(
        status=Status.FAIL, supplier=unit["supplier"], lot=unit["lot"], serial=unit["serial"]
    )
    return [
        f"{spec.label(check['characteristic'])}: {describe_check(check, spec)}" for check in rows_of(failed, CheckRow)
    ]


@blueprint.route("/work/retest", methods=["GET", "POST"])
def retest() -> str | Response:
    return submit(_record, _show) if form().is_sent else _show()


def _unit() -> MaterialRow:
    sent = form()
    serial = sent.required("serial", "Serial")
    units = status_of(snapshot().assessment.material, [serial], sent.text("supplier"), sent.text("lot"))
    known = units.drop_nulls(["supplier", "lot"])
    if known.is_empty():
        invalid(f"No record has the serial {serial!r}, so no re-test can be typed for it. Check the serial.")
    if known.height > 1:
        invalid(f"More than one lot has the serial {serial!r}. Scan it at the dock, and choose the lot there.")
    return whole_rows_of(known, MaterialRow)[0]


def _tests(unit: MaterialRow) -> list[Test]:
    return tests_of(snapshot().assessment, unit["supplier"], unit["lot"], unit["serial"])


def _show(errors: Sequence[Problem] = ()) -> str:
    unit = _unit()
    return page("retest", f"Re-test of {unit['serial']}", errors, unit=unit, tests=_tests(unit), field_of=_field)


def _field(test: Test, quantity: Quantity) -> str:
    return ":".join(("reading", test.quantity.name, test.location or "", quantity.name))


def _cell(sent: Form, test: Test, quantity: Quantity) -> Cell:
    name = _field(test, quantity)
    label = test.label if quantity is test.quantity else quantity.name
    return sent.number(name, label) if quantity.unit else sent.text(name)


def _record() -> FormResult:
    sent = form()
    unit = _unit()
    settings = snapshot().assessment.workspace.settings
    now = server_state().now()
    rows = []
    for test in _tests(unit):
        values = {quantity: _cell(sent, test, quantity) for quantity in (test.quantity, *test.conditions)}
        if values[test.quantity] is not None:
            rows.append(retest_row(unit["lot"], unit["serial"], now, test, values))
    if not rows:
        invalid("No reading was typed. Fill in those that you took, and leave the others empty.")
    content = workbook_of(rows, settings.files.get("incoming", Dialect()), now.date())
    folder = folder_for(server_state().root, FileKind.INCOMING, unit["supplier"])
    name = free_name(server_state().root, folder, f"retest-{now.date()}-{unit['serial']}.xlsx")
    change_files(FileChange(made={name: content}))
    return FormResult(
        f"The re-test is filed as {name}.",
        url_for(".scan", serial=unit["serial"], todo=sent.text("todo")),
        problems=[problem for problem in snapshot().assessment.problem_list if problem.file == name],
        links=[("See the file, or withdraw it", url_for("intake.review", path=name))],
    )
