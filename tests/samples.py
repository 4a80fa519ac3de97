"""Writes the samples in reports/ and the README's picture from the demo: `make reports`. Needs pdftoppm."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from portal.demo.story import TODAY

REPORTS = Path(__file__).parent.parent / "reports"
SAMPLES = {
    "lot-accepted.pdf": "site/lots/aldermoor/A2605.pdf",
    "lot-held.pdf": "site/lots/corvane/C26-05.pdf",
    "lot-held.xlsx": "site/lots/corvane/C26-05.xlsx",
    "lot-rejected.pdf": "site/lots/aldermoor/A2603.pdf",
    "lot-of-boards.pdf": "site/lots/dunlin/D-2646.pdf",
    "supplier.pdf": "site/suppliers/corvane.pdf",
    "complaint.pdf": "complaint/SCAR-0003.pdf",
    "review.pdf": "review.pdf",
    "review.xlsx": "review.xlsx",
}


def portal(demo, *arguments):
    subprocess.run([sys.executable, "-m", "portal", "--as-of", str(TODAY), *arguments], cwd=demo, check=True)


if __name__ == "__main__":
    REPORTS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as demo:
        portal(demo, "demo", ".")
        portal(demo, "complaint", "write", "SCAR-0003", "--out", "complaint")
        portal(demo, "review", "--period", str(TODAY.year), "--out", "review.xlsx")
        for name, source in SAMPLES.items():
            shutil.copyfile(Path(demo, source), REPORTS / name)
    top_of_first_page = ["-r", "110", "-H", "779", "-singlefile", "-png"]
    subprocess.run(["pdftoppm", *top_of_first_page, REPORTS / "lot-rejected.pdf", REPORTS / "scorecard"], check=True)
