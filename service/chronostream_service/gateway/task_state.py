"""Tasks in the store. Each change is one blocking compare-and-set, so any gateway can serve a call."""

from collections.abc import Callable
from typing import TypeVar

from chronostream_memory.graph import codec
from chronostream_memory.planning.task import Task
from chronostream_service.problems import ProblemError
from chronostream_service.store.documents import Documents

T = TypeVar("T")

MAX_SWAPS = 32


class Tasks:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def find(self, task_id: str) -> Task | None:
        stored = self._stored(task_id)
        return None if stored is None else codec.decode(stored, Task)

    def get(self, task_id: str) -> Task:
        if task := self.find(task_id):
            return task
        raise _not_found()

    def all(self) -> list[Task]:
        return [codec.decode(stored, Task) for stored in self._documents.starting_with(_key(""))]

    def create(self, task: Task) -> Task:
        """A retry that lost the race gets the winner's."""
        return task if self._documents.swap(_key(task.id), None, codec.encode(task)) else self.get(task.id)

    def update(self, task_id: str, change: Callable[[Task], tuple[Task | None, T]]) -> T:
        """`change` gives the new task (None deletes it) and a result. It runs again if it loses a race."""
        for _ in range(MAX_SWAPS):
            stored = self._stored(task_id)
            if stored is None:
                raise _not_found()
            task, result = change(codec.decode(stored, Task))
            changed = None if task is None else codec.encode(task)
            if changed == stored or self._documents.swap(_key(task_id), stored, changed):
                return result
        detail = "Other calls keep changing this task. Drive it from one loop, and try again."
        raise ProblemError(503, "task_busy", detail, {"Retry-After": "1"})

    def _stored(self, task_id: str) -> bytes | None:
        return self._documents.get(_key(task_id)) if task_id.isascii() and task_id.isalnum() else None


def _key(task_id: str) -> str:
    return f"task:{task_id}"


def _not_found() -> ProblemError:
    return ProblemError(
        404, "task_not_found", "This session has no such task: it may have been deleted. Check its id."
    )
