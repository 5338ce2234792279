"""From a model's name to a folder on this machine."""

from pathlib import Path

from kechat.errors import UserError
from kechat.progress import log

# By default transformers would fetch kernels from the Hub, which are code, to replace some layers.
PLAIN_MODEL = {"dtype": "float32", "trust_remote_code": False, "use_kernels": False}

_SETTINGS = ["*.json", "*.txt", "*.model", "*.jinja"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*", "runs/*"]


def is_path(name: str | Path) -> bool:
    """Whether it is surely no Hub name."""
    path = Path(name).expanduser()
    beside_runs = len(path.parts) == 2 and path.parts[0] == "runs"
    return path.is_absolute() or str(name).startswith(".") or len(path.parts) > 2 or beside_runs


def model_folder(name: str | Path) -> Path:
    """A local folder as it is; else a Hub model, which touches the network only the first time."""
    path = Path(name).expanduser()
    if path.is_dir():
        return path
    if path.exists():
        raise UserError(f"{name} is a file. Name the model's folder.")
    if is_path(name):
        raise UserError(f"{name}: no such folder.")
    return _cached(path.as_posix()) or _download(path.as_posix())


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
    except ValueError:
        return None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    shards = [*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")]
    # A shard is named like model-00001-of-00003; an interrupted download lacks some.
    expected = (
        int(shards[0].stem.rpartition("-of-")[2]) if shards and "-of-" in shards[0].stem else 1
    )
    has_vocabulary = any(any(folder.glob(kind)) for kind in ("tokenizer.json", "vocab*", "*.model"))
    return folder if len(shards) >= expected and has_vocabulary else None


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        # Weights come last: their presence then shows that the download is whole.
        snapshot_download(name, allow_patterns=_SETTINGS, ignore_patterns=_OTHER_RUNTIMES)
        log.info("Downloading %s (once).", name)
        for weights in ("model*.safetensors", "pytorch_model*.bin"):
            folder = Path(snapshot_download(name, allow_patterns=[weights]))
            if any(folder.glob(weights)):
                return folder
    except Exception as error:  # the Hub client's errors share no narrower base
        raise UserError(
            f"'{name}' is not a folder here, and could not be downloaded from the Hugging Face "
            f"Hub ({type(error).__name__}). Check the name and your connection."
        ) from error
    raise UserError(f"The Hub model '{name}' has no PyTorch weights.")
