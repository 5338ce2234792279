"""`kechat classify`: fit, predict, eval and show."""

import sys
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kechat.cli.console import JsonFlag, say, say_json, say_table
from kechat.errors import UserError

if TYPE_CHECKING:
    from kechat.classify.classifier import Classifier

app = typer.Typer(
    help="Intents, topics, sentiment, entity types and tags, from label names or a few examples.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `fit` wrote.")]
Threshold = Annotated[
    float | None,
    typer.Option(
        min=0, max=1, help="Abstain when `in_scope` is below this. A tag is on from this score up."
    ),
]


def _option(metavar: str, text: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


@app.command()
def fit(
    out: Annotated[Path, _option("DIR", "The folder to write.")],
    task: Annotated[
        str, typer.Option(metavar="intent|topic|sentiment|entity|tags", help="What the labels are.")
    ] = "intent",
    labels: Annotated[
        str | None, _option("FILE", "Rows of label, description and words; or a name a line.")
    ] = None,
    train: Annotated[
        str | None,
        _option("FILE", "Examples: rows of text with label, labels, or start, end and label."),
    ] = None,
    unlabelled: Annotated[str | None, _option("FILE", "Texts like those to be classified.")] = None,
    method: Annotated[
        str, typer.Option(metavar="auto|kpt|ulr|plet|lp-mtc", help="How to fit.")
    ] = "auto",
    ulr: Annotated[str | None, _option("cosine|l2|kpt|nli", "What ULR refines.")] = None,
    augment: Annotated[
        list[str] | None, _option("NAME", "For ULR, a category that means no label. Repeatable.")
    ] = None,
    template: Annotated[
        list[str] | None,
        _option("TEXT", "A template with {text} and {mask}; for PLET also t1, t2, t3 or soft."),
    ] = None,
    glossary: Annotated[
        list[str] | None, _option("FILE", "For PLET on unlabelled texts, names and their types.")
    ] = None,
    expand: Annotated[bool, typer.Option(help="Add label words to the names and yours.")] = True,
    tune: Annotated[
        bool | None,
        typer.Option(
            help="Tune the encoder on the examples. By default, for tags or many labels.",
            show_default=False,
        ),
    ] = None,
    encoder: Annotated[
        list[str] | None, _option("MODEL", "A sentence encoder. Repeatable.")
    ] = None,
    masked_lm: Annotated[str | None, _option("MODEL", "The masked language model.")] = None,
    nli_model: Annotated[str | None, _option("MODEL", "The cross-encoder for --ulr nli.")] = None,
    threshold: Threshold = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a classifier in DIR.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Fit a classifier on label names, examples or both, and perhaps unlabelled texts."""
    from kechat.classify.folder import require_writable
    from kechat.classify.given import Given
    from kechat.classify.settings import Settings

    settings = Settings.checked(
        task=task,
        method=method,
        ulr=ulr,
        augment=augment or None,
        templates=template or None,
        glossary=glossary or None,
        expand=expand,
        tune=tune,
        encoders=encoder or None,
        masked_lm=masked_lm,
        nli_model=nli_model,
        threshold=threshold,
    )
    require_writable(out.expanduser(), overwrite)
    given = Given.read(labels, train, unlabelled, settings.task)

    from kechat.classify import fitting
    from kechat.classify.classifier import Classifier

    classifier = Classifier(fitting.fit(given, settings))
    classifier.save(out, overwrite=overwrite)
    if as_json:
        say_json({"out": str(out), **classifier.describe()})
        return
    for note in classifier.notes:
        say(note)
    say(f"Saved a classifier of {len(classifier.labels)} labels in {out}.")


@app.command()
def predict(
    folder: Folder,
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="Rows with a text; or a text a line, as .txt or - for stdin."
        ),
    ],
    threshold: Threshold = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print one JSON line for each row, in order."""
    from kechat.corpus.labelled import stream_rows, text_rows

    rows = stream_rows(sys.stdin, "stdin") if file == "-" else text_rows(file)
    if file == "-" and sys.stdin.isatty():
        batches: Iterable[Iterable[object]] = ([row] for row in rows)
    else:  # a wrong file is reported before the models load
        batches = [chain(list(islice(rows, 1)), rows)]
    for prediction in chain.from_iterable(map(_load(folder, threshold).predict_many, batches)):
        say_json(prediction.as_json())


@app.command("eval")
def evaluate(
    folder: Folder,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Labelled rows, as for `fit --train`.")
    ],
    out_of_scope: Annotated[str | None, _option("FILE", "Texts that belong to no label.")] = None,
    report: Annotated[
        Path | None, _option("FILE.html", "Also write a page with the confusion matrix.")
    ] = None,
    threshold: Threshold = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure accuracy and F1, and list the commonest mistakes."""
    from kechat.classify.folder import read_classifier_record
    from kechat.classify.trial import Trial

    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir()):
        raise UserError(f"--report takes the name of an .html file, not {report}.")
    trial = Trial.read(
        read_classifier_record(folder.expanduser()).get("task", ""), file, out_of_scope
    )
    classifier = _load(folder, threshold)
    result = trial.run(classifier.labels, classifier.predict_many)
    if report:
        from kechat.classify.report import write_report

        write_report(result, f"{folder.resolve().name} on {Path(file).name}", report)
    if as_json:
        say_json(result.as_json())
        return
    say_table(["Measure", "Value"], result.figures())
    header, rows = result.worst()
    if rows:
        say()
        say_table(header, rows)


@app.command()
def show(folder: Folder, as_json: JsonFlag = False) -> None:
    """Show the method chosen, and each label's words with their weights."""
    about = _load(folder, None).describe()
    if as_json:
        say_json(about)
        return
    say(f"Task: {about['task']}. Method: {about['method']}. Threshold: {about['threshold']:g}.")
    for note in about["notes"]:
        say(f"  {note}")
    for title, key in ("Models", "models"), ("Templates", "templates"), ("Augmented", "augmented"):
        if about[key]:
            say(f"{title}: {'; '.join(about[key])}")
    say()
    rows = []
    for name, label in about["labels"].items():
        weighted = ", ".join(f"{word} {weight:.3f}" for word, weight in label["words"].items())
        rows.append((name, label["examples"], weighted or "; ".join(label["phrases"])))
    say_table(["Label", "Examples", "Words and weights" if about["templates"] else "Read as"], rows)


def _load(folder: Path, threshold: float | None) -> "Classifier":
    from kechat.classify.folder import read_classifier_record

    read_classifier_record(folder.expanduser())  # a wrong folder is reported before torch loads

    from kechat.classify.classifier import Classifier

    classifier = Classifier.load(folder)
    if threshold is not None:
        classifier.threshold = threshold
    return classifier
