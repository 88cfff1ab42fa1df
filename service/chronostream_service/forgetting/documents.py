"""Which of a session's tasks and conversations hold what is erased."""

from collections.abc import Iterator

import msgspec

from chronostream_memory.graph import codec
from chronostream_memory.graph.erasure import Erasure
from chronostream_memory.planning.task import Task
from chronostream_service.store.interface import Store
from chronostream_service.store.values import Table


def erased_documents(store: Store, session: str, erasure: Erasure) -> list[str]:
    """Every conversation goes, since a model's words may tell of anything that it was shown."""
    keys = store.keys(session, Table.DOCUMENTS)
    tasks = [key for key in keys if key.startswith("task:")]
    stored = zip(tasks, store.get(session, Table.DOCUMENTS, tasks), strict=True)
    return [key for key in keys if key.startswith("conversation:")] + [
        key for key, data in stored if data and _tells_of(codec.decode(data, Task), erasure)
    ]


def _tells_of(task: Task, erasure: Erasure) -> bool:
    moves = [(attempt.t, attempt.end) for attempt in task.attempts]
    if task.open:
        moves += [
            (task.open.as_of, box.center) for box in (task.open.move.end, *dict(task.open.boxes).values())
        ]
    texts = _texts(msgspec.to_builtins(task, builtin_types=(bytes,), enc_hook=lambda _array: None))
    return any(erasure.covers(*move, task.map) for move in moves) or any(
        erasure.text(text) != text for text in texts
    )


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
