"""`kechat.train`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kechat.progress import log
from kechat.training.material import read_material, suited_to
from kechat.training.output import Output
from kechat.training.recipe_file import load_recipe


def train(
    recipe: str | Path,
    changes: Sequence[str] | Mapping[str, Any] = (),
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Run a recipe, changed by `["key=value"]` or `{"key": value}`.

    Returns what `kechat train --json` prints. Ctrl-C saves, and then raises KeyboardInterrupt.
    """
    settings = load_recipe(recipe, changes)
    output = Output(settings)
    output.check(resume=resume, overwrite=overwrite)
    material = read_material(settings)
    settings = output.recipe = suited_to(settings, material)
    if resume:
        output.resume(material)
        if not output.record:
            log.info("%s holds no run to resume, so one starts there.", output.home)
    if output.record.get("finished"):
        log.info("%s is already finished.", output.home)
        output.take_place()
    else:
        # torch loads only now, so that mistakes are answered at once.
        from kechat.training.loop import run_training

        run_training(settings, material, output)
    return {"output": str(output.home), **output.record["results"]}
