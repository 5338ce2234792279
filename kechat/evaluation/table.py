"""An evaluation's figures as rows of text, for the terminal and for the report."""

from typing import Any

_COLUMNS = {
    "perplexity": ("Perplexity", ".2f"),
    "perplexity_outside_names": ("Outside names", ".2f"),
    "f1": ("F1", ".3f"),
    "knowledge_f1": ("Knowledge F1", ".3f"),
    "distinct_1": ("Distinct-1", ".3f"),
    "distinct_2": ("Distinct-2", ".3f"),
    "replies": ("Replies", ","),
    "tokens": ("Tokens", ","),
    "histories_cut": ("Histories cut", ".0%"),
}


def result_table(result: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows."""
    splits = result["splits"]
    shown = {key: column for key, column in _COLUMNS.items() if key in next(iter(splits.values()))}

    def cells(figures: dict[str, Any]) -> list[str]:
        return ["" if figures[k] is None else format(figures[k], s) for k, (_, s) in shown.items()]

    def change(difference: dict[str, Any] | None, style: str) -> str:
        if difference is None:
            return ""
        interval = " to ".join(format(end, f"+{style}") for end in difference["interval"] or ())
        return format(difference["value"], f"+{style}") + (f" ({interval})" if interval else "")

    rows = []
    for name, figures in splits.items():
        rows.append([name, result["model"], *cells(figures)])
        if "baseline" in figures:
            changes = [change(figures["difference"].get(k), s) for k, (_, s) in shown.items()]
            rows.append(["", result["baseline"], *cells(figures["baseline"])])
            rows.append(["", "difference (95% interval)", *changes])
    return ["File", "Model", *(title for title, _ in shown.values())], rows
