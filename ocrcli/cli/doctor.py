"""What `ocr doctor` prints."""

import json
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Table

from ocrcli.cli.messages import failures_as_one_line, printable
from ocrcli.diagnosis import Findings, examine
from ocrcli.options import resolve_options


def print_findings(as_json: bool, flags: dict[str, Any]) -> None:
    with failures_as_one_line(bool(flags["verbose"])):
        findings = examine(resolve_options(**flags))
    if as_json:
        print(json.dumps(asdict(findings), indent=2))
        return
    for title, text in _facts(findings):
        print(printable(f"{title:<12}{text}"))
    print(flush=True)
    Console(markup=False, highlight=False).print(_models(findings))
    for note in findings.notes:
        print(f"\n{note}")


def _facts(findings: Findings) -> list[tuple[str, str]]:
    versions = (f"{name} {version or 'not installed'}" for name, version in findings.versions.items())
    facts = [("Versions", ", ".join(versions))]
    for device in findings.devices:
        facts += [
            (device.name, f"{device.description}; {device.free_gb} of {device.total_gb} GB free"),
            ("  dtype", device.dtype),
            ("  kernels", device.kernels),
        ]
    return [
        *facts,
        ("Tesseract", findings.tesseract or "not found"),
        ("Page store", str(findings.page_store)),
        ("Models", findings.model_cache),
        ("Hub", findings.hub_trouble or f"{findings.hub} answers"),
    ]


def _models(findings: Findings) -> Table:
    table = Table("Model", "Here", *(f"On {d.name}" for d in findings.devices), box=None, pad_edge=False)
    for fits in zip(*(device.models for device in findings.devices), strict=True):
        cells = (f"{'fits' if fit.fits else 'does not fit'} ({fit.needs_gb} GB)" for fit in fits)
        table.add_row(fits[0].model, "yes" if fits[0].downloaded else "no", *cells)
    return table
