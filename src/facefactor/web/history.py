"""The page's changes, each with a number by which exactly that change is undone or redone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from secrets import randbelow

from fastapi import HTTPException

MAX_STEPS = 200
"""How many changes can be undone."""


@dataclass(frozen=True)
class Reversal:
    """A way back from a change."""

    run: Callable[[], "Reversal"]
    """Goes back and returns the way forward again, or raises with the reason why it cannot."""
    is_partial: bool = False
    """Whether the change itself left out some faces or people, which are gone."""


@dataclass(frozen=True)
class Step:
    number: int
    title: str
    """What was done, such as "Ignored 3 faces"."""
    reversal: Reversal
    is_undone: bool = False


class History:
    """All tabs share it."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        # A tab that outlives its server must not hold a number that the next server gives out.
        self._numbers = count(randbelow(2**48))

    def add(self, title: str, reversal: Reversal) -> Step:
        """Note a new change. What was undone before it can no longer be redone."""
        step = Step(next(self._numbers), title, reversal)
        self._steps = [*(one for one in self._steps if not one.is_undone), step][-MAX_STEPS:]
        return step

    def latest(self, undone: bool) -> Step | None:
        """The change that is next to be undone, or of the ``undone`` ones to be redone."""
        return next((one for one in reversed(self._steps) if one.is_undone == undone), None)

    def find(self, number: int) -> Step:
        for step in self._steps:
            if step.number == number:
                return step
        raise HTTPException(
            409,
            "That change is no longer remembered. An erasure or a restart forgets every change, "
            "and a new change forgets those that were undone.",
        )

    def reverse(self, step: Step) -> Step:
        """Undo a step, or redo one that is undone.

        A step that cannot be reversed goes to the back, so that it does not block the others.
        """
        self._steps = [step, *(one for one in self._steps if one is not step)]
        reversal = step.reversal.run()
        step = replace(step, reversal=reversal, is_undone=not step.is_undone)
        self._steps = [*self._steps[1:], step]
        return step

    def clear(self) -> None:
        """Forget every change, since each holds names or faces."""
        self._steps = []
