"""Finds out which of the servers answer, and which of our models they serve."""

import re

from ocrcli.catalog.cards import Card, all_cards
from ocrcli.catalog.checkpoints import Checkpoint, find_checkpoint
from ocrcli.core.errors import ModelError, OcrError, UsageError
from ocrcli.core.events import Observer
from ocrcli.core.options import Options
from ocrcli.readers.server.api import LLAMA_CPP, VLLM, NotFound, Refused, ServedModel, ServerError
from ocrcli.readers.server.client import Server, parse_servers, run_in_background

_FIRST_RETRIES = 2  # for the list of models at the start, so that one lost packet does not end a run
_MOST_NAMES_SHOWN = 8  # in a message, because a gateway may list hundreds


class ServerPool:
    """The servers of one Converter. Making one asks each of them for its models."""

    def __init__(self, options: Options, observer: Observer) -> None:
        for name in ("engine", "dtype", "quant"):
            if (value := getattr(options, name)) != Options.model_fields[name].default:
                raise UsageError(f"--{name} {value} has no effect on a --server. Leave it out.")
        self.options = options
        self.servers = parse_servers(options.server, options.server_timeout)
        named = None if options.model == "auto" else find_checkpoint(options.model)
        self._wanted_card = named.card if named else None
        self._answered = self._connect(observer)
        self.checkpoint = named or self._recognise()
        self._identities = {server.model.identity for server in self._answered}
        # What is served, and not where: it stays the same when a server moves, or a copy of it is added.
        self.identity = ", ".join(sorted(self._identities))

    def max_batch(self, server: Server) -> int:
        """Return how many requests a server gets at once. One that is not up is taken to be like the rest."""
        model = server.model if server.model.id else self._answered[0].model
        return self.options.max_batch or model.default_batch

    def check_resolution(self, resolution: str | None) -> None:
        """Refuse a `--resolution` that the servers would ignore."""
        card = self.checkpoint.card
        if resolution not in card.resolutions or resolution == card.serving.resolution:
            return
        engines = [VLLM] if card.serving.vllm_takes_sizes else []
        engines += [LLAMA_CPP] if card.sheet_tile else []  # we cut its tiles to fit the size of the export
        if any(server.model.engine not in engines for server in self._answered):
            raise UsageError(
                f"These servers choose the size of {card.name}'s images themselves. "
                f"Leave out --resolution {resolution}."
            )

    async def check_model(self, server: Server) -> None:
        """Refuse a server that has come up late, or come back, with another model than the run's."""
        listed = await server.list_models(self.options.server_model)
        if not listed:
            raise ServerError("lists no model")
        try:
            model = self._choose_model(server.url, listed)
        except OcrError:
            model = None
        if not model or model.identity not in self._identities:
            raise Refused(f"now serves {(model or listed[0]).id}, which is not what this run began with")
        server.model = model

    def _connect(self, observer: Observer) -> list[Server]:
        """Ask all the servers for their models at once, and return those that answer."""
        wanted = self.options.server_model
        lists = [run_in_background(server.list_models(wanted, _FIRST_RETRIES)) for server in self.servers]
        errors: dict[Server, ServerError] = {}
        try:
            for server, listed in zip(self.servers, lists, strict=True):
                try:
                    server.model = self._choose_model(server.url, listed.result())
                except ServerError as error:
                    errors[server] = error
        finally:
            for listed in lists:
                listed.cancel()
        reasons = [f"{server.url} {error}" for server, error in errors.items()]
        if len(errors) == len(self.servers):
            remedy = "Check the URL, and that the server is running"
            if any(isinstance(error, NotFound) for error in errors.values()):
                remedy = "Check the URL, or give --server-model if it has no list of models"
            raise ModelError(f"No server can be used: {'; '.join(reasons)}. {remedy}.")
        for reason in reasons:
            observer.warned(f"The server {reason}. The others read until it is up.")
        return [server for server in self.servers if server not in errors]

    def _choose_model(self, url: str, listed: list[ServedModel]) -> ServedModel:
        """Return the listed model that `--server-model` or `-m` asks for, or the only one that could do."""
        if not listed:
            raise ModelError(f"The server {url} serves no model. Load one there.")
        names = ", ".join(model.id for model in listed[:_MOST_NAMES_SHOWN])
        names += ", ..." if len(listed) > _MOST_NAMES_SHOWN else ""
        if wanted := self.options.server_model:
            if named := [model for model in listed if model.id == wanted]:
                return named[0]
            raise UsageError(
                f"The server {url} has no model {wanted!r}. Give --server-model one of: {names}."
            )
        card = self._wanted_card
        known = [(model, own) for model in listed if (own := _card_for(model))]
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

    def _recognise(self) -> Checkpoint:
        """Return the one model of ours that the served names stand for."""
        cards: dict[str, Card] = {}
        for server in self._answered:
            if not (card := _card_for(server.model)):
                raise UsageError(
                    f"The server {server.url} serves {server.model.id!r}, which does not say what model "
                    f"it is. Give -m one of: {', '.join(all_cards())}."
                )
            cards[card.name] = card
        if len(cards) > 1:
            raise UsageError(f"The servers have different models: {', '.join(cards)}. Use those of one.")
        return Checkpoint(*cards.popitem())


def _card_for(model: ServedModel) -> Card | None:
    """Return the card whose hub id is the served name, or else whose name is in it, however punctuated."""
    cards = all_cards().values()
    for name in filter(None, (model.root, model.id)):
        exact = [card for card in cards if card.repository.hub_id == name]
        if found := exact or [card for card in cards if _mentions(name, card)]:
            return max(found, key=lambda card: len(card.name))
    return None


def _mentions(name: str, card: Card) -> bool:
    pattern = r"[\W_]?".join(re.findall(r"\w+", card.name)) + "(?![0-9a-z])"
    return bool(re.search(pattern, name, re.IGNORECASE))
