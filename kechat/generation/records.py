"""What a model answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Answer:
    reply: str
    notes: list[str]
    truncated: bool  # whether some of the conversation did not fit in the model's input


@dataclass(frozen=True)
class Guess:
    """A field is empty if the model was not trained on that objective."""

    definition: str
    hypernym: str
