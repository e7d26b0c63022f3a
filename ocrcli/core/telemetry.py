"""Turns off the reports that our libraries would send to their makers."""

import os
import sys

# Each is read once, as its library loads. Child processes inherit them.
_SWITCHES = {
    "ORT_DISABLE_TELEMETRY": "1",  # onnxruntime, which PyMuPDF's layout model runs on
    "HF_HUB_DISABLE_TELEMETRY": "1",  # the hub's client, its downloader and transformers
    "RAY_USAGE_STATS_ENABLED": "0",
}


def turn_off_telemetry() -> None:
    """Set the switches, and tell any library that a host program has already loaded."""
    os.environ.update(_SWITCHES)
    if onnxruntime := sys.modules.get("onnxruntime"):
        onnxruntime.disable_telemetry_events()
    if hub_settings := sys.modules.get("huggingface_hub.constants"):
        vars(hub_settings)["HF_HUB_DISABLE_TELEMETRY"] = True
