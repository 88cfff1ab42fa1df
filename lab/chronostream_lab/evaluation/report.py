"""A run's scores, beside the published ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text

from chronostream_client.text import printable
from chronostream_lab.evaluation.benchmark import Benchmark, Protocol
from chronostream_lab.evaluation.errors import EvaluationError
from chronostream_lab.evaluation.exam import Clip, Question
from chronostream_lab.evaluation.records import Record, Records
from chronostream_lab.evaluation.scoring import Marked, by_type

_WITH_DEPTH = (
    "This run had the scans' depth and poses, which is more than the protocol gives, so no published score "
    "compares with it."
)


def report(
    benchmark: Benchmark, protocol: Protocol, clips: Sequence[Clip], records: Records
) -> dict[str, Any]:
    """Scores and shares are in per cent."""
    asked = [(q, record) for clip in clips for q in clip.questions if (record := records.of(q))]
    kept = [record for _, record in asked]
    marked = [Marked(question, each.score, each.choice) for question, each in asked if each.score is not None]
    errors = [record.error for record in kept if record.error]
    if not marked or len(errors) == len(kept):
        raise EvaluationError(
            f"no question could be scored: {errors[0] if errors else 'every reply was empty'}"
        )
    scores = benchmark.summarise(marked)
    return {
        **{name: _percent(value) for name, value in scores.figures.items()},
        "benchmark": benchmark.title,
        **_counts(kept),
        "scored": len(marked),
        "failed": len(errors),
        "abstained": sum(record.reply is None and not record.error for record in kept),
        "figures": list(scores.figures),
        "parts": {
            name: {"score": _percent(value), **_of_part(asked, name)} for name, value in scores.parts.items()
        },
        "types": {name: _percent(value) for name, value in by_type(marked).items()},
        "published": {} if protocol.depth else benchmark.published,
        "protocol": asdict(protocol),
        "models": sorted({record.model for record in kept if record.model}),
        "notes": _notes(benchmark, protocol, kept),
        "records": str(records.path),
    }


def as_tables(result: dict[str, Any]) -> Group:
    protocol = result["protocol"]
    title = result["benchmark"] + (", with depth and poses" if protocol["depth"] else "")
    settings = ", ".join(f"{name} {value}" for name, value in protocol.items() if value and name != "depth")
    parts = _table("part", "score", "questions", "by geometry")
    for name, part in [*result["parts"].items(), ("all", result | {"score": result["overall"]})]:
        parts.add_row(
            Text(printable(name)),
            f"{part['score']:.2f}",
            str(part["questions"]),
            f"{part['geometry_share']:.0f}%",
        )
    figures = _table("figure", "score")
    for name in result["figures"]:
        figures.add_row(f"{name.replace('_', ' ')}: this run", f"{result[name]:.2f}", style="bold")
        for system, score in result["published"].get(name, {}).items():
            figures.add_row(f"  {system}, as published", f"{score:.2f}")
    closing = [*result["notes"], f"Each question's record is in {result['records']}"]
    return Group(
        Text(title, "bold"), Text(settings + "\n"), parts, "", figures, Text("\n" + "\n".join(closing))
    )


def _table(first: str, *numbers: str) -> Table:
    table = Table(first, box=None, pad_edge=False)
    for heading in numbers:
        table.add_column(heading, justify="right")
    return table


def _percent(share: float) -> float:
    return round(100 * share, 4)


def _counts(records: Sequence[Record]) -> dict[str, float]:
    measured = sum(record.engine == "geometry" and record.status == "answered" for record in records)
    return {"questions": len(records), "geometry_share": _percent(measured / len(records))}


def _of_part(asked: Sequence[tuple[Question, Record]], part: str) -> dict[str, float]:
    return _counts([record for question, record in asked if question.part == part])


def _notes(benchmark: Benchmark, protocol: Protocol, records: Sequence[Record]) -> list[str]:
    notes = [note for note in (benchmark.caveat, protocol.depth and _WITH_DEPTH) if note]
    if errors := [record.error for record in records if record.error]:
        fate = "are left out" if benchmark.failure_score is None else "count as wrong"
        notes.append(
            f"{len(errors)} of {len(records)} questions failed, and {fate}, so the score is not the whole "
            f"benchmark's. Resume with --records to try them again. The first: {errors[0]}"
        )
    abstained = sum(record.reply is None and not record.error for record in records)
    if abstained and protocol.engine == "auto" and not any(record.model for record in records):
        notes.append(
            f"No model answered, so {abstained} abstentions count as wrong: set CHRONOSTREAM_MODEL_URL."
        )
    warnings = Counter(warning for record in records for warning in record.warnings)
    return notes + [
        f"The server warned, at {count} questions: {text}" for text, count in warnings.most_common(3)
    ]
