"""Reads one image with llama.cpp's llama-mtmd-cli, as a whole process, from the files that we export."""

import os
import re
import resource
import subprocess
import time
from pathlib import Path

from timing import Timing, peak_gb

from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.core.events import Observer

PROGRAM = "llama-mtmd-cli"
_DECODED = re.compile(r"\s{2,}eval time =\s*([\d.]+) ms /\s*(\d+) runs")


def read(programs: Path, model: str, file_type: str, image: Path, max_tokens: int) -> Timing:
    """The export goes beside the image, and is not timed."""
    from ocrcli.models.vocabulary import Vocabulary
    from ocrcli.tools.export import export_model

    checkpoint = find_checkpoint(model)
    text, tower = export_model(model, image.parent, file_type, None, True, Observer(), lambda *_: None)
    command: list[str | Path] = [programs / PROGRAM, "-m", text, "--mmproj", tower, "--image", image]
    command += ["-p", checkpoint.card.prompt("page"), "--jinja", "--temp", "0", "-n", str(max_tokens)]
    # Every core, no more cache than the page needs, and no trial run first.
    command += ["--threads", os.environ.get("OMP_NUM_THREADS") or str(os.cpu_count()), "--ctx-size", "4096"]
    command += ["--no-warmup", "--perf", "--verbosity", "4"]
    timing = Timing()
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    timing.seconds = time.time() - timing.began
    timing.peak_gb = peak_gb(resource.RUSAGE_CHILDREN)
    if done.returncode or not (decoded := _DECODED.search(done.stderr)):
        raise RuntimeError(f"{PROGRAM} failed:\n{done.stderr[-2000:]}")
    timing.decode_seconds, timing.decode_tokens = float(decoded[1]) / 1000, int(decoded[2])
    timing.first_token, timing.steps = timing.seconds - timing.decode_seconds, timing.decode_tokens
    timing.replies = [Vocabulary(checkpoint.fetch(Observer())).encode(done.stdout.strip())]
    return timing
