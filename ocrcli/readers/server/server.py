"""One server, and what has been learnt about it."""

from dataclasses import dataclass, field

from ocrcli.readers.server.failures import NotFound
from ocrcli.readers.server.link import Link
from ocrcli.readers.server.wire import Listed

VLLM, SGLANG, FASTDEPLOY, LLAMA_CPP = "vllm", "sglang", "fastdeploy", "llamacpp"

# llama-server has four slots unless told otherwise, and a request that waits for one hears nothing.
_USUAL_BATCH = {VLLM: 32, SGLANG: 32, FASTDEPLOY: 32, LLAMA_CPP: 4}
_UNKNOWN_BATCH = 8


@dataclass(eq=False)
class Server:
    link: Link
    model: Listed = field(default_factory=lambda: Listed(id=""))  # nameless until it has answered
    has_read_line: bool = False
    refused_fields: set[str] = field(default_factory=set)

    @property
    def url(self) -> str:
        return self.link.address.url

    @property
    def engine(self) -> str:
        return (self.model.owned_by or "").lower()

    @property
    def usual_batch(self) -> int:
        return _USUAL_BATCH.get(self.engine, _UNKNOWN_BATCH)

    async def listed(self, wanted: str | None, retries: int = 0) -> list[Listed]:
        """Not every endpoint has a list. For one that has none, `--server-model` is taken on trust."""
        try:
            return await self.link.models(retries)
        except NotFound:
            if wanted:
                return [Listed(id=wanted)]
            raise


def identity_of(model: Listed) -> str:
    """An alias alone would not tell a fine-tune from its base, or one quantisation from another."""
    return "|".join(map(str, filter(None, (model.id, model.root, model.meta and model.meta.size))))
