"""Refining a fit on unlabelled texts, as far as they allow."""

from collections.abc import Callable

from torch import Tensor

from kechat.classify.coverage import least_texts, refine_present
from kechat.classify.material import Fit, Material
from kechat.classify.stages import Stage

SLOW_POOL = 2_000  # texts to read where each takes a masked LM or a cross-encoder as well
_NAMES_SHOWN = 5

UNEVEN = Fit(
    notes=("Left the unlabelled texts out: too many of the labels are missing from them.",)
)


def unusable(material: Material) -> Fit | None:
    """What to say if there are not enough unlabelled texts to refine on."""
    count, least = len(material.unlabelled), least_texts(material.real_labels)
    if count >= least:
        return None
    if not count:
        return Fit()
    return Fit(notes=(f"Left the unlabelled texts out: refinement needs {least}, not {count}.",))


def refined(
    material: Material, before: Tensor, refine: Callable[[Tensor], tuple[Stage, Tensor]], name: str
) -> Fit:
    """`before` is the logits of the unlabelled texts. See `refine_present` for `refine`."""
    result = refine_present(before.softmax(1), refine, material.real_labels)
    if result is None:
        return UNEVEN
    stage, columns = result
    note = f"Refined by {name} on {len(before):,} unlabelled texts"
    kept = set(columns.tolist())
    if absent := [label.name for i, label in enumerate(material.labels) if i not in kept]:
        more = f" and {len(absent) - _NAMES_SHOWN} more" if len(absent) > _NAMES_SHOWN else ""
        note += f", except {', '.join(absent[:_NAMES_SHOWN])}{more}, which they seem to lack"
    return Fit((stage,), (f"{note}.",))
