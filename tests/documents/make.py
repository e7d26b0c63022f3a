"""Makes the test documents from their sources. It needs Chromium, LibreOffice and pdflatex on PATH."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pymupdf

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent / "examples"))
from make_scans import scan  # noqa: E402

SCANNED = {"docket"}
CHROMIUM = ["chromium", "--headless", "--no-pdf-header-footer", "--disable-background-networking"]
CHROMIUM += ["--disable-component-update", "--no-first-run"]
if hasattr(os, "geteuid") and os.geteuid() == 0:
    CHROMIUM.append("--no-sandbox")


def command(source, pdf):
    if source.suffix == ".html":
        return [*CHROMIUM, f"--user-data-dir={pdf.parent}", f"--print-to-pdf={pdf}", source.as_uri()]
    if source.suffix == ".tex":
        return ["pdflatex", "-interaction=nonstopmode", source]
    return ["soffice", "--headless", "--convert-to", "pdf", source]


for source in sorted((HERE / "sources").iterdir()):
    if sys.argv[1:] and source.stem not in sys.argv[1:]:
        continue
    with tempfile.TemporaryDirectory() as folder:
        pdf = Path(folder, f"{source.stem}.pdf")
        subprocess.run(command(source, pdf), cwd=folder, check=True, capture_output=True)
        if source.stem in SCANNED:
            scan(pymupdf.open(pdf)[0], dpi=200).save(HERE / f"{source.stem}.jpg", quality=50)
        else:
            shutil.copy(pdf, HERE)
