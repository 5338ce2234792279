"""Small, local chatbots that cope with names they have never seen."""

from importlib import import_module
from typing import Any

# Names load at first use, so that `import kechat` does not pay for torch.
_HOMES = {
    "Agent": "kechat.agent.agent",
    "Analysis": "kechat.agent.records",
    "Chats": "kechat.chats.store",
    "Choice": "kechat.agent.records",
    "Chat": "kechat.chats.records",
    "ChatReply": "kechat.chats.records",
    "ChatTurn": "kechat.chats.records",
    "Classifier": "kechat.classify.classifier",
    "Entry": "kechat.knowledge.entries",
    "Generator": "kechat.generation.generator",
    "Glossary": "kechat.knowledge.glossary",
    "Guess": "kechat.generation.records",
    "Name": "kechat.agent.records",
    "Response": "kechat.agent.records",
    "evaluate": "kechat.evaluation.evaluator",
    "init": "kechat.agent.example",
    "import_rasa": "kechat.agent.rasa",
    "merge": "kechat.models.adapters",
    "preview": "kechat.training.preview",
    "refine": "kechat.agent.refining",
    "split": "kechat.knowledge.split",
    "train": "kechat.training.trainer",
    "UserError": "kechat.errors",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kechat' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
