"""Carries the command's `HF_*` variables to Ray's actors, which start with their own machine's environment.

They travel as an argument of the actor. Ray's `runtime_env` would override a machine's own settings, and Ray
logs and shows it, so HF_TOKEN would be only as safe as each release's redaction.
"""

import os
from contextlib import suppress
from pathlib import Path

_PATH_ENDINGS = ("_HOME", "_CACHE", "_PATH")
_MODEL_FOLDERS = ("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE")
_CREDENTIALS = ("HF_TOKEN", "HF_OIDC")  # how their names begin


def hub_settings() -> dict[str, str]:
    """Return this process's `HF_*` variables, with each path made absolute."""
    settings = {name: value for name, value in os.environ.items() if name.startswith("HF_") and value}
    for name in (name for name in settings if name.endswith(_PATH_ENDINGS)):
        path = Path(os.path.expandvars(settings[name])).expanduser().absolute()
        settings[name] = str(path)
        if name in _MODEL_FOLDERS:
            with suppress(OSError):  # so that a new folder on shared storage is there for the actors to find
                path.mkdir(parents=True, exist_ok=True)
    return settings


def adopt_hub_settings(settings: dict[str, str]) -> None:
    """Set those of the command's variables that this machine lacks and can use, for the worker to inherit."""
    has_own_folder = any(name in os.environ for name in _MODEL_FOLDERS)
    own_hub = os.environ.get("HF_ENDPOINT", "").rstrip("/")
    has_other_hub = own_hub not in ("", settings.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/"))
    for name, value in settings.items():
        if name.endswith(_PATH_ENDINGS) and (has_own_folder or not Path(value).exists()):
            continue
        if name.startswith(_CREDENTIALS) and has_other_hub:
            continue
        os.environ.setdefault(name, value)
