"""`ocr doctor`: prints what this machine has, and which models fit."""

import json
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.table import Table

from ocrcli.cli.flags import JsonFlag, options_from, with_flags
from ocrcli.cli.messages import one_line_errors, printable


@with_flags("line_model", "lang", "dtype", "quant", "cache_dir", "config", "verbose")
def show_diagnosis(as_json: JsonFlag = False, **flags: Any) -> None:
    """Show this machine's devices, kernels and caches, and which models fit in its memory."""
    options = options_from(flags)
    with one_line_errors(options.verbose):
        from ocrcli.tools.doctor import diagnose

        found = diagnose(options)
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        return

    _print_row("Versions", ", ".join(f"{name} {v or 'not installed'}" for name, v in found.versions.items()))
    for device in found.devices:
        _print_row(device.name, f"{device.description}; {device.free_gb} of {device.total_gb} GB free")
        _print_row("  dtype", device.dtype)
        _print_row("  kernels", device.kernels)
    absent = found.line_reader_trouble or "not downloaded yet; the first scan will download it"
    _print_row("Line reader", ", ".join(found.line_reader) or absent)
    _print_row("Tesseract", found.tesseract or "not found")
    _print_row("Page store", str(found.page_store))
    _print_row("Models", found.model_cache)
    _print_row("Hub", found.hub_trouble or f"{found.hub} is reachable")
    print(flush=True)

    table = Table("Model", "Downloaded", *(f"On {d.name}" for d in found.devices), box=None, pad_edge=False)
    for fits in zip(*(device.models for device in found.devices), strict=True):
        cells = (f"{'fits' if fit.fits else 'does not fit'} ({fit.needs_gb} GB)" for fit in fits)
        table.add_row(fits[0].model, "yes" if fits[0].downloaded else "no", *cells)
    Console(markup=False, highlight=False).print(table)
    for note in found.notes:
        print(f"\n{note}")


def _print_row(title: str, text: str) -> None:
    print(printable(f"{title:<12}{text}"))
