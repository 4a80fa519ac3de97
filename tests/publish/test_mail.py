import email
import email.policy

import pytest

from portal.commands.complaint.complaints import open_complaint
from portal.publish.complaint.mail import mail_draft
from tests.helpers.deliveries import assessed
from tests.helpers.workspaces import HEADER, TODAY, one_lot


@pytest.mark.parametrize(
    "typed", ["a@acme.example; b@acme.example;", '"Li; Wei" <a@acme.example>,, b@acme.example ; not an address; ']
)
def test_a_draft_keeps_its_recipients_and_has_a_date(tmp_path, typed):
    one_lot(tmp_path, HEADER + "A1,L1,1e-8,40\n", more={"suppliers/acme.toml": f"email = '{typed}'"})
    complaint, _ = open_complaint(assessed(tmp_path), "acme", "L1")
    mail = email.message_from_bytes(mail_draft(complaint, {}), policy=email.policy.default)
    assert mail["To"] == "a@acme.example, b@acme.example"
    assert mail["Date"].datetime.date() == TODAY
