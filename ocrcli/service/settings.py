"""Where the service listens, who may use it, and its limits. It imports no web framework."""

import ipaddress
from dataclasses import dataclass, field

from ocrcli.core.errors import UsageError

KEY_VARIABLE = "OCR_SERVE_KEY"
_SHORTEST_KEY = 16  # characters. Nothing limits the number of guesses


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8765  # not 8000 or 8080, where a model's own server is likely to be
    allow_host: tuple[str, ...] = ()  # further names by which clients know it
    key: str | None = field(default=None, repr=False)
    max_upload_mb: int = 100
    max_pages: int = 500
    max_queue: int = 64  # requests that are uploading, waiting or being read
    silence_seconds: float = 30.0  # after which an upload that has stalled loses its place

    def __post_init__(self) -> None:
        if not self.key and (self.allow_host or not is_loopback(self.host)):
            flag = "--allow-host" if self.allow_host else f"--host {self.host}"
            raise UsageError(
                f"With {flag}, other machines could send documents. "
                f"Set {KEY_VARIABLE} to a long random key, which they must then give."
            )
        if self.key and not (len(self.key) >= _SHORTEST_KEY and all("!" <= char <= "~" for char in self.key)):
            raise UsageError(
                f"{KEY_VARIABLE} must be {_SHORTEST_KEY} or more ASCII characters, and no space."
            )


def is_loopback(host: str) -> bool:
    """Return whether a name or an address can only mean this machine. No name is looked up."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
