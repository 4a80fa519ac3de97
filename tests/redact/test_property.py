"""No byte of one supplier is in another's pack, complaint or mail. PORTAL_SEEDS=60 tries more workspaces."""

import os
import random

import pytest

from portal.publish.complaint import documents
from portal.publish.pack import pages
from portal.render.codes import PANGO_MISSING
from tests.helpers.deliveries import assessed, runner
from tests.helpers.packs import found
from tests.helpers.rivals import BUYERS_SECRETS, MIX_UPS, rivals
from tests.helpers.workspaces import write

_ROUND = 5  # so many seeds in a row have each mix-up once, and each style of identifier


def mix_ups_of(seed):
    shuffled = random.Random(seed // _ROUND).sample(MIX_UPS, len(MIX_UPS))
    return shuffled[seed % _ROUND :: _ROUND]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PORTAL_SEEDS", _ROUND))))
def test_nothing_of_one_supplier_reaches_another(tmp_path, cli, monkeypatch, seed):
    for module in (pages, documents):  # a PDF shows the same view as its page; test_pack.py searches PDFs
        monkeypatch.setattr(module, "pango_problem", lambda: PANGO_MISSING("No Pango."))
    files, suppliers = rivals(seed, mix_ups_of(seed))
    run = runner(cli, write(tmp_path, files))
    spanned = [{lot["supplier"] for lot in lots} for lots in assessed(tmp_path).findings["lots"]]
    assert max(map(len, spanned)) > 1

    # The first has the others' rows in its folders, and the second is held for them.
    for own in suppliers[:2]:
        others = [supplier for supplier in suppliers if supplier is not own]
        remarks = " ".join(other.remark() for other in others)
        number = run("complaint", "open", own.id, own.lot, "--text", remarks)["number"]
        pack = tmp_path / f"{number}.zip"
        told = run("publish", own.id, "--out", pack)
        assert all(lot["checkable"] for lot in told["lots"])
        assert run("verify", pack)["checks"] == {"files": True, "verdicts": True, "ledger": True}

        secrets = BUYERS_SECRETS.union(*(other.secrets for other in others))
        failed_serial = own.rows[-1][0]
        for sent in (pack, tmp_path / "complaints" / number / f"{number}.eml"):
            assert found(sent.read_bytes(), {failed_serial, *secrets}) == {failed_serial}, sent.name
        for sent in (tmp_path / "complaints" / number).iterdir():
            assert found(sent.read_bytes(), secrets) == set(), sent.name
