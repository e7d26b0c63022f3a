"""Which of our models a server serves, going by the names that it lists."""

import re
from collections.abc import Sequence

from ocrcli.cards import Card, all_cards
from ocrcli.errors import ModelError, UsageError
from ocrcli.readers.server.wire import Listed

_MOST_SHOWN = 8


def card_named_by(model: Listed) -> Card | None:
    cards = all_cards().values()
    for name in filter(None, (model.root, model.id)):
        exact = [card for card in cards if card.repository.hub_id == name]
        found = exact or [card for card in cards if re.search(_spellings(card.name), name, re.IGNORECASE)]
        if found:
            return max(found, key=lambda card: len(card.name))
    return None


def choose_model(url: str, listed: Sequence[Listed], card: Card | None, wanted: str | None) -> Listed:
    """`card` is what `-m` says, and `wanted` what `--server-model` says."""
    if not listed:
        raise ModelError(f"The server {url} serves no model. Load one there.")
    names = ", ".join(model.id for model in listed[:_MOST_SHOWN]) + (", ..." * (len(listed) > _MOST_SHOWN))
    if wanted:
        if named := [model for model in listed if model.id == wanted]:
            return named[0]
        raise UsageError(f"The server {url} has no model {wanted!r}. Give --server-model one of: {names}.")
    known = [(model, own) for model in listed if (own := card_named_by(model))]
    same = [model for model, own in known if not card or own.name == card.name]
    alike = same or [model for model, own in known if card and own.family == card.family]
    if len(alike) == 1:
        return alike[0]
    if len(listed) > 1:
        raise UsageError(f"The server {url} serves several models. Give --server-model one of: {names}.")
    if card and known:
        raise UsageError(
            f"The server {url} serves {names}, not {card.name}. "
            "Leave out -m, or give that name as --server-model if it misleads."
        )
    return listed[0]


def _spellings(name: str) -> str:
    return r"[\W_]?".join(re.findall(r"\w+", name)) + "(?![0-9a-z])"
