"""Model cards: what configs/models/NAME.toml says about a model."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from ocrcli.catalog.layout_models import DEFAULT_LAYOUT_MODEL
from ocrcli.catalog.repository import Repository
from ocrcli.core.errors import UsageError

DEFAULT_MODEL = "granite-docling"
DEFAULT_MODEL_ON_CUDA = "paddleocr-vl"
ADAPTIVE = "adaptive"  # the resolution that follows the size of a page's type
EXTRACT = "extract"  # the task of `ocr extract`. A JSON template is appended to its prompt


@dataclass(frozen=True)
class Serving:
    """What must be known to use the model on a server, where its tokenizer and settings are out of reach."""

    stop_tokens: list[str]
    resolution: str | None = None  # the one that servers use of their own accord
    vllm_takes_sizes: bool = False  # the card's image settings, as `mm_processor_kwargs`
    repeat_rule: dict[str, Any] = field(default_factory=dict)  # under vLLM's and SGLang's names
    # Three patterns tell that a server leaves special tokens out. The first matches those of the markup.
    special_tokens: str | None = None
    # By task: what a reply without any of them must not hold, even while it is being written.
    if_stripped: dict[str, str] = field(default_factory=dict)
    # The same, for a task whose first special token may come late, so that only a whole reply tells.
    if_stripped_at_end: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Card:
    name: str
    repository: Repository
    serving: Serving
    architectures: list[str]  # as in config.json, by which a fine-tune finds its card
    family: str  # the module in models/
    markup: str  # the module in ocrcli/readers/markup/
    layout: str  # what `--layout auto` means for it
    real_weights_run: bool  # by us. If not, it has only been compared with transformers on random ones
    parameters: str
    working_gb: float  # memory for its largest image and smallest cache, in 16-bit arithmetic
    decoder_share: float  # of its weights: those of the decoder's layers, which `--quant` makes smaller
    licence: str
    languages: list[str]
    scripts: list[str]  # by Unicode's names. Empty if its makers give no list
    dpi: int
    prompts: dict[str, str]
    layout_model: str = DEFAULT_LAYOUT_MODEL  # that `--layout pp-doclayout` runs: a name or a hub id
    max_tokens: int | None = None
    resolution: str | None = None  # the default; None leaves the checkpoint's own settings
    resolutions: dict[str, dict[str, Any]] = field(default_factory=dict)
    task_settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    enlarge_below: dict[str, int] = field(default_factory=dict)  # by task: a smaller image is doubled first
    # For `--resolution adaptive`: how low a line may be shrunk, as a share of the page's long side.
    legible_from: float | None = None
    bad_quants: list[str] = field(default_factory=list)  # the `--quant` formats in which we saw it fail
    integer_products: bool = False  # whether we saw it read as well in a CPU's integer arithmetic
    sheet_tile: int | None = None  # a tile's side, for a model that must see a crop as if on a whole page
    # Tasks whose crop gets the smallest resolution that holds it, as enlarging it further only costs time.
    fitted_tasks: list[str] = field(default_factory=list)

    @property
    def memory_gb(self) -> float:
        """The memory needed on an x86 CPU, with weights in 16 bits and arithmetic in 32. A GPU needs less."""
        return round(self.repository.download_mb / 1000 + 2 * self.working_gb, 1)

    def prompt(self, task: str) -> str:
        if task not in self.prompts:
            raise UsageError(f"{self.name} has no task {task!r}. Choose from: {', '.join(self.prompts)}.")
        return self.prompts[task]

    def image_settings(self, task: str, resolution: str | None) -> dict[str, Any]:
        if resolution not in (None, ADAPTIVE, *self.resolutions):
            remedy = f"Choose from: {', '.join(self.resolutions)}" if self.resolutions else "Leave it out"
            raise UsageError(f"{self.name} has no resolution {resolution!r}. {remedy}.")
        default, chosen = (self.resolutions.get(name or "", {}) for name in (self.resolution, resolution))
        return chosen or default | self.task_settings.get(task, {})


@cache
def all_cards() -> dict[str, Card]:
    tables = {
        entry.name.removesuffix(".toml"): tomllib.loads(entry.read_text(encoding="utf-8"))
        for entry in (files("ocrcli.configs") / "models").iterdir()
        if entry.name.endswith(".toml")
    }
    cards = {}
    for name, own in sorted(tables.items()):
        # `like` names the card that supplies every key left out.
        table = tables.get(own.pop("like", None), {}) | own
        hub = table.pop("repository")
        repository = Repository(**hub | {"files": tuple(hub.get("files", ()))})
        cards[name] = Card(name, repository, Serving(**table.pop("serving")), **table)
    return cards
