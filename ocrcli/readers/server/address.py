"""From what `--server` says to where requests go, and the credentials that go with them."""

import base64
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from ocrcli.errors import UsageError

KEY_VARIABLE = "OCR_SERVER_KEY"


@dataclass(frozen=True)
class Address:
    url: str  # of the API, without credentials, so it may be shown
    is_loopback: bool
    authorization: str | None = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    def without_secrets(self, text: str) -> str:
        """A server may quote the credentials that it refuses."""
        for secret in filter(None, self.secrets):
            text = text.replace(secret, "***")
        return text


def parse_addresses(urls: Sequence[str]) -> list[Address]:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{KEY_VARIABLE} has a character that HTTP cannot carry. Set it to the key alone.")
    addresses = {}
    for place, url in enumerate(urls, 1):
        if not (address := _parse(url, key)):
            # It is not quoted: in a URL that does not parse, any part may be a password.
            which = f" (number {place} of {len(urls)})" if len(urls) > 1 else ""
            raise UsageError(
                f"Bad --server{which}. Give a URL such as http://localhost:8000, with no ?query, "
                f"and put a key in {KEY_VARIABLE}."
            )
        addresses[address.url] = address
    return list(addresses.values())


def _parse(url: str, key: str) -> Address | None:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return None
        parts.hostname.encode("idna")
    except ValueError:
        return None
    # An @ in the path is the end of a password with a slash in it.
    if re.search(r"[\s?#]", url) or not url.isprintable() or "@" in parts.path:
        return None
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    if not re.search(r"/v[0-9]\w*(/|$)", path):
        path += "/v1"
    api = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    is_loopback = bool(re.fullmatch(r"localhost|::1|127\.[0-9.]+|0\.0\.0\.0", parts.hostname))
    if parts.username is None:
        return Address(api, is_loopback, f"Bearer {key}" if key else None, (key,))
    user, password = unquote(parts.username), unquote(parts.password or "")
    basic = base64.b64encode(f"{user}:{password}".encode()).decode()
    return Address(api, is_loopback, f"Basic {basic}", (basic, password or user))
