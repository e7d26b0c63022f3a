"""First contact: which of the servers answer, and with which model."""

from ocrcli.cards import Card, all_cards
from ocrcli.checkpoints import Checkpoint, find_checkpoint
from ocrcli.errors import ModelError, OcrError, UsageError
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.readers.server import background
from ocrcli.readers.server.address import KEY_VARIABLE, parse_addresses
from ocrcli.readers.server.failures import Denied, Failure, NotFound, Unfit
from ocrcli.readers.server.link import Link
from ocrcli.readers.server.naming import card_named_by, choose_model
from ocrcli.readers.server.server import LLAMA_CPP, VLLM, Server, identity_of

_FIRST_RETRIES = 2
_NOT_FOR_SERVERS = ("engine", "dtype", "quant")


class Fleet:
    def __init__(self, options: Options, observer: Observer) -> None:
        for name in _NOT_FOR_SERVERS:
            if (value := getattr(options, name)) != Options.model_fields[name].default:
                raise UsageError(f"--{name} {value} has no effect on a --server. Leave it out.")
        self.options = options
        self.servers = [Server(Link(a, options.server_timeout)) for a in parse_addresses(options.server)]
        named = None if options.model == "auto" else find_checkpoint(options.model)
        self._asked_for = named.card if named else None
        self._answered = self._contact(observer)
        self.checkpoint = named or self._recognise()
        self._identities = {identity_of(server.model) for server in self._answered}

    @property
    def identity(self) -> str:
        """What is served, and not where: it stays the same when a server moves, or a copy of it is added."""
        return ", ".join(sorted(self._identities))

    def batch_of(self, server: Server) -> int:
        """The most requests that it is given at once. One that is not up yet is taken to be like the rest."""
        return self.options.max_batch or (server if server.model.id else self._answered[0]).usual_batch

    def check_resolution(self, resolution: str | None) -> None:
        card = self.checkpoint.card
        if resolution not in card.resolutions or resolution == card.serving.resolution:
            return
        engines = [VLLM] if card.serving.vllm_takes_sizes else []
        engines += [LLAMA_CPP] if card.sheet_tile else []  # we cut its tiles to fit the size of the export
        if any(server.engine not in engines for server in self._answered):
            raise UsageError(
                f"These servers choose the size of {card.name}'s images themselves. "
                f"Leave out --resolution {resolution}."
            )

    async def greet_again(self, server: Server) -> None:
        """A server that comes up late, or comes back, may have been started with another model."""
        listed = await server.listed(self.options.server_model)
        try:
            model = choose_model(server.url, listed, self._asked_for, self.options.server_model)
        except OcrError:
            model = None
        if not listed:
            raise Failure("lists no model")
        if not model or identity_of(model) not in self._identities:
            raise Unfit(f"now serves {(model or listed[0]).id}, which is not what this run began with")
        server.model = model

    def _contact(self, observer: Observer) -> list[Server]:
        wanted = self.options.server_model
        asked = {server: background.start(server.listed(wanted, _FIRST_RETRIES)) for server in self.servers}
        failures: dict[Server, Failure] = {}
        try:
            for server, listed in asked.items():
                try:
                    server.model = choose_model(server.url, listed.result(), self._asked_for, wanted)
                except Denied as failure:
                    raise denied(server, failure) from None
                except Failure as failure:
                    failures[server] = failure
        finally:
            for listed in asked.values():
                listed.cancel()
        if len(failures) == len(self.servers):
            remedy = "Check the URL, and that the server is running"
            if any(isinstance(failure, NotFound) for failure in failures.values()):
                remedy = "Check the URL, or give --server-model if it has no list of models"
            troubles = "; ".join(f"{server.url} {failure}" for server, failure in failures.items())
            raise ModelError(f"No server can be used: {troubles}. {remedy}.")
        for server, trouble in failures.items():
            observer.warned(f"The server {server.url} {trouble}. The others read until it is up.")
        return [server for server in self.servers if server not in failures]

    def _recognise(self) -> Checkpoint:
        cards: dict[str, Card] = {}
        for server in self._answered:
            if not (card := card_named_by(server.model)):
                raise UsageError(
                    f"The server {server.url} serves {server.model.id!r}, which does not say what model "
                    f"it is. Give -m one of: {', '.join(all_cards())}."
                )
            cards[card.name] = card
        if len(cards) > 1:
            raise UsageError(f"The servers have different models: {', '.join(cards)}. Use those of one.")
        return Checkpoint(*cards.popitem())


def denied(server: Server, failure: Denied) -> ModelError:
    authorization = server.link.address.authorization or ""
    remedy = "Check the name and password in its URL" if authorization.startswith("Basic") else None
    return ModelError(f"The server {server.url} {failure}. {remedy or f'Set {KEY_VARIABLE} to its key'}.")
