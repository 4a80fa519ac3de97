"""The workbench through Flask's test client, with forms filled in and sent as a browser would."""

import io
from dataclasses import dataclass

import tinyhtml5
from werkzeug.datastructures import MultiDict

from portal.workbench.app import create_app
from portal.workbench.guards import Guard
from portal.workbench.state import ServerState
from tests.helpers.workspaces import HEADER, RECEIPTS, SPEC, TODAY, write

PORT = 8123
ORIGIN = f"http://127.0.0.1:{PORT}"


def small_workspace(root):
    """Lot L1 of acme has two failed plates, and lot Z1 of zenith is good."""
    plates = "".join(f"A{n},L1,1e-8,{30 if n < 3 else 10 + n}\n" for n in range(1, 7))
    return write(
        root,
        {
            "portal.toml": '# Made up\nbuyer = "Example Compute"\n',
            "specs/a.toml": SPEC,
            "suppliers/acme.toml": '# Ask Quality first\nname = "Acme Thermal"  # as on the order\n',
            "receipts/receipts.csv": RECEIPTS.replace("\n", ",unit_price,currency\n")
            + "acme,L1,CP-700,A,6,2026-09-01,100,USD\nzenith,Z1,CP-700,A,2,2026-09-02,90,USD\n",
            "records/acme/L1.csv": HEADER + plates,
            "records/zenith/Z1.csv": HEADER + "Z-1,Z1,2e-8,11\nZ-2,Z1,3e-8,12\n",
        },
    )


def words(element):
    return " ".join("".join(element.itertext()).split())


class Visitor:
    def __init__(self, root, staging, today=TODAY):
        self.root = root
        self.guard = Guard(PORT)
        self.app = create_app(ServerState(root, lambda: today, "tester", staging), self.guard)
        self.app.config.update(SERVER_NAME=f"127.0.0.1:{PORT}", PROPAGATE_EXCEPTIONS=True)
        self.client = self.app.test_client()
        self.client.get(self.guard.link)

    def get(self, address):
        return Shown(self, self.client.get(address, follow_redirects=True))

    def post(self, address, fields, files=()):
        data = MultiDict(fields)
        for name, (file_name, content) in files:
            data.add(name, (io.BytesIO(content.encode() if isinstance(content, str) else content), file_name))
        return Shown(self, self.client.post(address, data=data, headers={"Origin": ORIGIN}, follow_redirects=True))

    def drop(self, name, content, **fields):
        return self.get("/work/intake").send("Read it", fields, file=(name, content))


@dataclass
class Shown:
    visitor: Visitor
    response: object

    def __post_init__(self):
        self.status = self.response.status_code
        is_page = self.response.mimetype == "text/html"
        self.tree = tinyhtml5.parse(self.response.text, namespace_html_elements=False) if is_page else None

    @property
    def text(self):
        return words(self.tree.find(".//main"))

    def part(self, id):
        found = self.tree.find(f".//*[@id='{id}']")
        return "" if found is None else words(found)

    @property
    def commands(self):
        return [words(code) for code in self.tree.iterfind(".//code[@class='command']")]

    def follow(self, text):
        links = [link for link in self.tree.find(".//body").iter("a") if words(link) == text]
        assert links, f"no link {text!r} in: {self.text}"
        return self.visitor.get(links[0].get("href"))

    def form(self, button):
        """The address and the fields that pressing this button would send."""
        for form in self.tree.iter("form"):
            for pressed in (each for each in form.iter("button") if words(each) == button):
                fields = MultiDict(_values(form))
                if pressed.get("name"):
                    fields[pressed.get("name")] = pressed.get("value")
                return form, fields
        raise AssertionError(f"no button {button!r} in: {self.text}")

    def send(self, button, typed=(), **files):
        form, fields = self.form(button)
        present = {field.get("name") for field in form.iter()}
        for name, value in dict(typed).items():
            assert name in present, f"no field {name!r} among {present}"
            fields.setlist(name, value if isinstance(value, list) else [value])
        uploads = [(name, each) for name, own in files.items() for each in (own if isinstance(own, list) else [own])]
        return self.visitor.post(form.get("action"), fields, uploads)


def _values(form):
    for field in form.iter():
        name = field.get("name")
        if field.tag == "textarea":
            yield name, field.text or ""
        elif field.tag == "select":
            options = list(field.iter("option"))
            yield name, next((o for o in options if o.get("selected") is not None), options[0]).get("value")
        elif field.tag == "input" and field.get("type") in ("checkbox", "radio"):
            if field.get("checked") is not None:
                yield name, field.get("value")
        elif field.tag == "input" and field.get("type") != "file":
            yield name, field.get("value", "")
