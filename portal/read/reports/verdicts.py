"""Reads the supplier's own verdicts in a report: on a row, and on the whole report."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from portal.model.text.verdict_words import StatedResult, result_of_word, stated_result, unambiguous_result
from portal.read.layout.rows import Cell, Rows
from portal.read.reports.body import Line
from portal.read.reports.header import Header
from portal.read.reports.roles import Role, counts_failures, role_of, says_not_ok, says_ok

_TICKS = ("x", "v", "✓", "✔", "√", "■", "☑", "☒", "●", "○", "×")
_TICKED = re.compile(r"(?:[☑☒■●✓✔√]|\[[xX✓]]|\([xX✓]\))\s*([^☐□○☑☒■●\[(]+)")
_EMPTY_BOXES = ("0", "☐", "□")


def verdict_of(line: Line, header: Header, rows: Rows) -> str | None:
    """The worst that the row says of itself. Under a header Not OK, any mark fails it."""
    cols = [col for col in header.cols(Role.VERDICT) if col in line.cells]
    texts = line.texts(cols)
    if len(texts) > 1 and texts[0].isdigit() and texts[1] == str(int(texts[0]) + 1):
        cols = cols[2:]  # the sampling plan's numbers for accept and reject
    verdicts = [
        text
        for text in line.texts(header.cols(Role.REMARK, Role.UNKNOWN))
        if unambiguous_result(text) is StatedResult.FAIL
    ]
    for col in cols:
        text = line.cells[col].text
        heading = header.columns[col].heading.written
        if text in _EMPTY_BOXES:
            continue
        if says_not_ok(heading):
            verdicts.append("FAIL")
        elif says_ok(heading) and (text.lower() in _TICKS or text.isdigit()):
            verdicts.append("PASS")
        elif "□" in text or "☐" in text:
            verdicts += [word.strip() for word in _TICKED.findall(text)]
        else:
            verdicts.append(text)
    # A sampling plan may allow a few defects of what the spec does not judge.
    is_excused = (
        any(stated_result(text) is StatedResult.PASS for text in verdicts) and not rows.vocabulary(line.name).spec_name
    )
    counts = line.texts([col for col, column in header.columns.items() if counts_failures(column.written)])
    if not is_excused and any(text.isdecimal() and int(text) for text in counts):
        verdicts.append("FAIL")
    return max(verdicts, key=lambda text: stated_result(text) not in (None, StatedResult.PASS), default=None)


def overall_failures(rows: Rows, numbers: Sequence[int]) -> Iterator[Cell]:
    """The cells that fail the whole report: "Final judgement | NG", or a ticked box before Reject."""
    for row in numbers:
        cells = rows.cells_in(row)
        for before, cell in zip([None, *cells], cells, strict=False):
            label, _, value = cell.text.replace("：", ":").rpartition(":")
            if not label and before:
                label = before.text
            is_verdict = role_of(label, rows.vocabulary) in (Role.VERDICT, Role.RESULT) and not result_of_word(label)
            # Beside a word for pass, a word for fail is a legend, or a choice that was not made.
            row_words = (word for other in cells for word in re.split(r"[\s:：,，;/]+", other.text))
            stands_alone = not any(unambiguous_result(word) is StatedResult.PASS for word in row_words)
            words = _TICKED.findall(cell.text)
            if is_verdict and stands_alone:
                words.append(value)
            if any(result_of_word(part) is StatedResult.FAIL for word in words for part in (word, *word.split()[:1])):
                yield cell
