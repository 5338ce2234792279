"""Opening a run, a model folder or a Hub model, and saving one as an ordinary model folder."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from kechat.corpus.sources import Source
from kechat.errors import UserError
from kechat.knowledge.glossary import Glossary
from kechat.models import run_folder
from kechat.models.hub import PLAIN_MODEL, model_folder
from kechat.models.inputs import Seq2SeqFormat, input_format
from kechat.models.run_folder import InputSettings
from kechat.models.vocabulary import Vocabulary
from kechat.progress import log

ADAPTER_CONFIG = "adapter_config.json"


class DialogueModel:
    """A network with its tokenizer and input format. The weights load at first use."""

    def __init__(self, name: str | Path, settings: InputSettings | None = None) -> None:
        """`settings` are those of a training run that starts from this model."""
        self.name = str(name)
        self.folder = model_folder(name)
        self.settings = settings or run_folder.read_settings(self.folder)
        self.base = _base_of(self.folder)
        with self._reading():
            options = {"trust_remote_code": False}
            self.config = transformers.AutoConfig.from_pretrained(
                self.base or self.folder, **options
            )
            has_tokenizer = self.base is None or (self.folder / "tokenizer_config.json").exists()
            home = self.folder if has_tokenizer else self.base
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(home, **options)
        own_rows = len(self.tokenizer) if self.base else 0  # an adapter brings the rows it added
        self.vocabulary = Vocabulary(self.tokenizer, max(self.config.vocab_size, own_rows))
        needs_tasks = settings is not None and len(settings.objectives) > 1
        self.new_tokens = self.vocabulary.add_task_tokens() if needs_tasks else {}
        self.format = input_format(self.vocabulary, self.config, self.settings)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with _no_progress_bars():
            try:
                yield
            except UnpicklingError as error:
                raise UserError(
                    f"{self.name} could not be opened: its weights are a pickle that is damaged "
                    "or holds code, which kechat does not run."
                ) from error
            except (OSError, ValueError, SafetensorError) as error:
                reason = str(error).strip().partition("\n")[0]
                raise UserError(f"{self.name} could not be opened as a model: {reason}") from error

    @cached_property
    def network(self) -> Any:
        """In fp32 on the CPU, in evaluation mode, with any adapter folded in."""
        seq2seq = self.config.is_encoder_decoder
        kind = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
        with self._reading():
            network = kind.from_pretrained(self.base or self.folder, **PLAIN_MODEL)
            if self.base:
                from peft import PeftModel

                _make_room(network, len(self.tokenizer))
                network = PeftModel.from_pretrained(network, self.folder).merge_and_unload()
                network.requires_grad_(True)
        if self.new_tokens:
            self._start_new_tokens(network)
        network.generation_config = self._generation_config()
        return network.eval()

    @torch.no_grad()
    def _start_new_tokens(self, network: Any) -> None:
        _make_room(network, len(self.tokenizer))
        embeddings = network.get_input_embeddings().weight
        for index, words in self.new_tokens.items():
            embeddings[index] = embeddings[list(self.vocabulary.plain(f" {words}"))].mean(0)

    def _generation_config(self) -> Any:
        """Greedy replies, whatever beams, lengths or forced tokens the checkpoint came with."""
        end = self.format.end
        start = self.format.decoder_start if isinstance(self.format, Seq2SeqFormat) else (None,)
        return transformers.GenerationConfig(
            max_new_tokens=self.format.target_limit,
            eos_token_id=end,
            pad_token_id=end
            if self.tokenizer.pad_token_id is None
            else self.tokenizer.pad_token_id,
            decoder_start_token_id=start[0],
            forced_bos_token_id=start[1] if len(start) > 1 else None,
        )

    def glossary(self, instead: Glossary | Source | Sequence[Source] = ()) -> Glossary:
        """The source of this model's notes: `instead`, else the run's own copy."""
        if instead and not isinstance(instead, Glossary):
            instead = Glossary.load(instead)
        if self.settings.notes == "none":
            if instead:
                log.warning("%s was trained with `notes: none`, so it gets no notes.", self.name)
            return Glossary()
        return instead if isinstance(instead, Glossary) else self.own_glossary

    @cached_property
    def own_glossary(self) -> Glossary:
        own = self.folder / run_folder.GLOSSARY
        return Glossary.load(own) if own.exists() else Glossary()

    def save(self, folder: Path, network: Any, **options: Any) -> None:
        """`network` is this model's own, or an adapter around it."""
        with _no_progress_bars():
            network.save_pretrained(folder, **options)
        self.tokenizer.save_pretrained(folder)


def _base_of(folder: Path) -> Path | None:
    """The model under an adapter."""
    if (folder / ADAPTER_CONFIG).exists():
        config = json.loads((folder / ADAPTER_CONFIG).read_text(encoding="utf-8"))
        return model_folder(config["base_model_name_or_path"])
    if not (folder / "config.json").exists():
        if (folder / run_folder.RECORD).exists():
            run_folder.read_run(folder)
            raise UserError(f"{folder} has no model yet. Finish its training with --resume.")
        raise UserError(f"{folder} is not a model folder: it has no config.json.")
    return None


@torch.no_grad()
def _make_room(network: Any, tokens: int) -> None:
    """Give each token an embedding. New rows are the mean, which changes predictions least."""
    rows = network.get_input_embeddings().num_embeddings
    if tokens > rows:
        network.resize_token_embeddings(tokens, mean_resizing=False)
        for layer in (network.get_input_embeddings(), network.get_output_embeddings()):
            layer.weight[rows:] = layer.weight[:rows].mean(0)


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    was_on = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_on:
            transformers.logging.enable_progress_bar()
