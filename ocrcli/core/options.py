"""The options, under the flags' names. A flag beats an OCR_* variable, which beats the config file."""

import os
import re
import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.resources import files
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ocrcli.core.document import CHUNK_SIZE
from ocrcli.core.errors import UsageError, first_line
from ocrcli.core.page_range import parse_ranges

Format = Literal["md", "json", "txt", "html", "pdf", "chunks", "xlsx", "csv", "docx"]
LINE_READER = "pp-ocr"  # its name as a model
NO_LINE_MODEL = "none"  # the value of --line-model that has the VLM read alone
DRAW_SECONDS = 120.0  # to open a file or draw a page, unless --draw-timeout says otherwise


class _ModelOptions(BaseSettings):
    """The options that decide which model is loaded and how, and so are fixed for a Converter's life."""

    model_config = SettingsConfigDict(
        env_prefix="OCR_", env_ignore_empty=True, coerce_numbers_to_str=True, frozen=True
    )

    model: str = "auto"
    layout_model: str | None = None
    line_model: str | None = None
    lang: Annotated[tuple[str, ...], NoDecode] = ()
    device: str = "auto"
    ray: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    quant: Literal["none", "8bit", "4bit"] = "none"
    max_batch: PositiveInt | None = None
    engine: Literal["native", "transformers"] = "native"
    no_drafts: bool = False
    no_verify: bool = False
    server: Annotated[tuple[str, ...], NoDecode] = Field((), repr=False)  # a URL may hold a password
    server_model: str | None = None
    server_timeout: PositiveFloat = 300
    config: str | None = None


MODEL_OPTIONS = frozenset(_ModelOptions.model_fields)


class Options(_ModelOptions):
    output: str | None = None  # not a Path, which would drop the slash that marks a folder
    format: Annotated[tuple[Format, ...], NoDecode] = ()
    pages: str | None = None
    password: str | None = Field(None, repr=False)
    ocr_mode: Literal["auto", "force", "never"] = "auto"
    layout: Literal["auto", "pp-doclayout", "builtin", "none"] = "auto"
    task: str = "page"
    resolution: str | None = None
    max_tokens: PositiveInt | None = None
    template: str | None = None  # for the model to fill in. `ocr extract` makes it
    raw: bool = False
    page_markers: bool = False
    chunk_size: int = Field(CHUNK_SIZE, ge=100)
    no_repair: bool = False
    draw_timeout: float = Field(DRAW_SECONDS, gt=0, le=86400)

    include: Annotated[tuple[str, ...], NoDecode] = ()
    exclude: Annotated[tuple[str, ...], NoDecode] = ()
    overwrite: bool = False
    report: str | None = None
    redo: bool = False
    no_cache: bool = False
    cache_dir: str | None = None
    cache_gb: PositiveFloat = 2.0

    strict: bool = False
    quiet: bool = False
    verbose: bool = False

    @property
    def has_vlm(self) -> bool:
        """Whether a vision-language model may be run."""
        return self.model != LINE_READER and self.ocr_mode != "never"

    def reads_lines_first(self, on_gpu: bool) -> bool:
        """Return whether a scan's first reading is the line reader's. A server counts as a GPU."""
        return self.model == LINE_READER or (self.model == "auto" and not on_gpu)

    @field_validator("model", "layout_model", "line_model", "output", "report", "cache_dir", mode="before")
    @classmethod
    def _path_as_text(cls, value: object) -> object:
        # No shell has seen a path from the config file. Path.expanduser raises for an unknown user.
        return os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value  # noqa: PTH111

    @field_validator("config", mode="before")
    @classmethod
    def _a_path_is_no_preset(cls, value: object) -> object:
        return os.path.join(os.curdir, value) if isinstance(value, os.PathLike) else value  # noqa: PTH118

    @field_validator("format", "server", "lang", mode="before")
    @classmethod
    def _split_lists(cls, value: object) -> object:
        if isinstance(value, str | list | tuple):
            listed = value if isinstance(value, str) else ",".join(map(str, value))
            return tuple(dict.fromkeys(name.strip() for name in listed.split(",") if name))
        return value

    @field_validator("include", "exclude", mode="before")
    @classmethod
    def _one_pattern(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value  # not split: a name may hold a comma

    @field_validator("ray")
    @classmethod
    def _check_ray(cls, value: str | None) -> str | None:
        if value is not None and not re.fullmatch(r"auto|[^/\s]+:[0-9]{1,5}", value):
            raise ValueError("Give the head's HOST:PORT, or auto for the cluster that this machine is in")
        return value

    @field_validator("pages", mode="before")
    @classmethod
    def _numbers_as_text(cls, value: object) -> object:
        if isinstance(value, range) and value and value.step == 1:  # which may end far past the last page
            return f"{value[0]}-{min(value[-1], 10**9 - 1)}"  # a page has at most nine digits
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            return ",".join(map(str, value))
        return str(value) if isinstance(value, Integral) else value

    @field_validator("pages")
    @classmethod
    def _check_pages(cls, value: str | None) -> str | None:
        if value is not None:
            parse_ranges(value)
        return value

    @field_validator("device")
    @classmethod
    def _check_device(cls, value: str) -> str:
        devices = [name.strip() for name in value.split(",")]
        if devices != ["auto"] and not all(re.fullmatch(r"cpu|mps|cuda(:[0-9]+)?", name) for name in devices):
            raise ValueError("Use one of auto, cpu, cuda:N or mps, or a list such as cuda:0,cuda:1")
        if len({name.partition(":")[0] for name in devices}) > 1:
            raise ValueError("List devices of one kind, so that a page reads the same on each")
        return ",".join(devices)


def resolve_options(**given: Any) -> Options:
    """Return the options from these values, the variables and the config file. None means not given."""
    options = _validated({name: value for name, value in given.items() if value is not None})
    if options.config is None:
        return options
    chosen = options.model_dump(exclude_unset=True)
    return _validated(_read_config(options.config) | chosen, where=f" in {options.config}")


def _read_config(name: str) -> dict[str, Any]:
    folder = files("ocrcli.configs") / "presets"
    presets = {entry.name.removesuffix(".toml"): entry for entry in folder.iterdir()}
    path = presets.get(name) or Path(name)
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(
            f"Cannot read --config {name}: {first_line(error)}. "
            f"Give a UTF-8 TOML file, or a preset: {', '.join(sorted(presets))}."
        ) from error
    return {key.replace("-", "_"): value for key, value in table.items()}


def _validated(values: dict[str, Any], where: str = "") -> Options:
    for name in values:
        if name not in Options.model_fields:
            close = get_close_matches(name.lower(), Options.model_fields, n=1)
            remedy = f"Did you mean {close[0]}?" if close else "`ocr run --help` lists the options."
            raise UsageError(f"Unknown option {name!r}{where}. {remedy}")
    try:
        return Options(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        label = f"--{name.replace('_', '-')}" if name in values else f"OCR_{name.upper()}"
        advice = problem["msg"].removeprefix("Value error, ").replace("Input should", "It should")
        raise UsageError(f"Bad {label} {problem['input']!r}{where}. {advice}.") from error
