"""Finds the line reader's files: in the folder that `--line-model` names, or on the hub."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ocrcli.catalog.line_card import line_card
from ocrcli.catalog.repository import Repository
from ocrcli.core.errors import DownloadError, ModelError, UsageError, first_line
from ocrcli.core.events import Observer
from ocrcli.core.options import LINE_READER, NO_LINE_MODEL, Options

_LFS_POINTER = b"version https://git-lfs"  # how a large file begins, if it was cloned without Git LFS


@dataclass(frozen=True)
class LineModel:
    """All that a process needs to load the line reader."""

    detector: Path
    recognisers: tuple[Path, ...]  # the default one is first
    must_verify: bool = True
    threads: int = 1
    in_visual_order: frozenset[Path] = frozenset()  # recognisers that write right-to-left text backwards

    @property
    def folders(self) -> tuple[Path, ...]:
        return (self.detector, *self.recognisers)


def line_sources(options: Options) -> Sequence[Path | Repository]:
    """Return where the detector is sought, and then each recogniser. With `--line-model none`, nowhere."""
    if not options.line_model:
        return line_card().repositories(options.lang)
    _, *others = line_card().recognisers_for(options.lang)
    names = ["det", "rec", *(f"rec-{other.name}" for other in others)]
    folder = Path(options.line_model).absolute()
    return [folder / name for name in names if options.line_model != NO_LINE_MODEL]


def why_required(options: Options) -> str | None:
    """Return the option that cannot be honoured without the line reader, if there is one."""
    _, *others = line_card().recognisers_for(options.lang)
    if others:
        return f"--lang {','.join(options.lang)}"
    return f"-m {LINE_READER}" if options.model == LINE_READER else None


def resolve_line_model(options: Options) -> Options:
    """Check `--lang` and `--line-model`. The folder is made absolute, for workers that start elsewhere."""
    required_by = why_required(options)
    if required_by and options.line_model == NO_LINE_MODEL:
        raise UsageError(f"{required_by} needs the line reader. Leave out --line-model {NO_LINE_MODEL}.")
    if not options.line_model or options.line_model == NO_LINE_MODEL:
        return options
    if not (folder := Path(options.line_model)).is_dir():
        raise UsageError(f"--line-model {options.line_model!r} is not a folder. Give one with det/ and rec/.")
    for source, repository in zip(line_sources(options), line_card().repositories(options.lang), strict=True):
        for name in repository.files:
            if fault := _fault(file := _folder(source) / name):
                raise ModelError(
                    f"Cannot read {file}: {fault}. With --line-model, {file.parent.name}/ must hold the "
                    f"files of {repository.hub_id}."
                )
    return options.model_copy(update={"line_model": str(folder.absolute())})


def local_line_model(options: Options) -> LineModel | None:
    """Return the line reader if all its files are on this machine. This uses no network."""
    sources = line_sources(options)
    if not sources or not all(isinstance(source, Path) or source.downloaded for source in sources):
        return None
    detector, *folders = map(_folder, sources)
    recognisers = dict(zip(folders, line_card().recognisers_for(options.lang), strict=True))
    return LineModel(
        detector,
        tuple(folders),
        must_verify=not options.no_verify,
        in_visual_order=frozenset(folder for folder, each in recognisers.items() if each.in_visual_order),
    )


def fetch_line_model(options: Options, observer: Observer) -> LineModel | None:
    """Return the line reader, downloaded if need be.

    If it cannot be had, raise DownloadError where an option requires it, or else warn and return None.
    """
    try:
        for source in line_sources(options):
            if isinstance(source, Repository):
                _download(source, observer)
    except DownloadError as error:
        remedy = "--line-model takes a folder that holds it"
        if required_by := why_required(options):
            raise DownloadError(
                f"{error} {required_by} needs this part of the line reader; {remedy}."
            ) from error
        observer.warned(
            f"The line reader is missing, so the vision-language model reads scans alone, which is slower "
            f"and lets more errors pass. {error} `ocr models pull {LINE_READER}` tries again, {remedy}, and "
            f"--line-model {NO_LINE_MODEL} does without it and this warning."
        )
    return local_line_model(options)


def _download(repository: Repository, observer: Observer) -> None:
    if repository.downloaded:
        return
    from ocrcli.catalog.hub import download_all, why_unavailable

    # One question first, because a download tries a hub that does not answer for half a minute or more.
    if trouble := why_unavailable(repository):
        raise DownloadError(f"Cannot download {repository.hub_id}: {trouble}")
    download_all(repository, observer)


def _folder(source: Path | Repository) -> Path:
    return source if isinstance(source, Path) else source.folder.absolute()


def _fault(file: Path) -> str | None:
    """Return what is plainly wrong with one of a network's files, without loading it."""
    try:
        with file.open("rb") as opened:
            head = opened.read(len(_LFS_POINTER))
    except OSError as error:
        return first_line(error)
    return {b"": "it is empty", _LFS_POINTER: "it is only a Git LFS pointer"}.get(head)
