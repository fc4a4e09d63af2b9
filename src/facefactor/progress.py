"""How a long loop shows its progress to whoever asked."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Iterable[T], label: str, total: int | None) -> Iterable[T]:
        """Yield the items, and show how far along they are."""


def silent(items: Iterable[T], label: str, total: int | None) -> Iterable[T]:
    return items
