"""Converting a model for CTranslate2, once for each content of its weights."""

import copy
from pathlib import Path
from typing import Any

import ctranslate2

from kechat.cache import cached_folder, content_key
from kechat.models.loading import DialogueModel
from kechat.progress import log

_FORMAT_VERSION = 1
_KEPT = 8
_SOURCES = ("*.safetensors", "*model*.bin", "config.json", "adapter_config.json")

# Each is tested to decode as transformers does.
_FAMILIES = {"bart", "t5", "llama", "qwen2", "qwen3"}


def is_convertible(config: Any) -> bool:
    """Whether the converter knows the family, and heeds each setting that this model uses."""
    if config.model_type not in _FAMILIES or getattr(config, "quantization_config", None):
        return False
    if config.model_type == "bart":
        return config.encoder_attention_heads == config.decoder_attention_heads
    if config.model_type == "t5":
        return True
    usual_heads = config.model_type == "qwen3" or getattr(config, "head_dim", None) in (
        None,
        config.hidden_size // config.num_attention_heads,
    )
    return (
        usual_heads
        and config.hidden_act == "silu"
        and not getattr(config, "use_sliding_window", False)
        and config.rope_parameters["rope_type"] in ("default", "llama3")
    )


def converted(model: DialogueModel, precision: str) -> Path:
    """The converted model's folder. In it, each token is spelled as its id."""
    folders = [folder for folder in (model.folder, model.base) if folder]
    files = [file for folder in folders for kind in _SOURCES for file in sorted(folder.glob(kind))]
    made_by = [_FORMAT_VERSION, ctranslate2.__version__, precision, len(model.tokenizer)]
    return cached_folder(
        "engines", content_key(made_by, files), lambda to: _convert(model, precision, to), _KEPT
    )


class _Numbers:
    """Stands in for the tokenizer, so that ids pass to CTranslate2 and back unchanged."""

    bos_token = eos_token = unk_token = pad_token = "0"
    chat_template = None
    convert_ids_to_tokens = staticmethod(str)

    def __init__(self, rows: int) -> None:
        self._rows = rows

    def get_vocab(self) -> dict[str, int]:
        return {str(index): index for index in range(self._rows)}


def _convert(model: DialogueModel, precision: str, folder: Path) -> None:
    log.info("Converting %s for fast replies (once).", model.name)
    # A copy's weights are freed afterwards, and may be changed.
    spare = copy.copy(model)
    vars(spare).pop("network", None)
    network = spare.network
    network.config.decoder_start_token_id = network.generation_config.decoder_start_token_id
    if network.config.model_type == "bart":  # transformers ignores these two; the converter obeys
        network.config.update({"normalize_before": False, "normalize_embedding": True})

    class Converter(ctranslate2.converters.TransformersConverter):
        def load_model(self, *_: Any, **__: Any) -> Any:
            return network

        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            return _Numbers(network.config.vocab_size)

    Converter(str(model.base or model.folder)).convert(
        str(folder), quantization=precision, force=True
    )
