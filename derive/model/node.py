"""Immutable, shared records: two nodes with equal fields are one object, so comparing is free."""

from annotationlib import Format, get_annotations
from collections.abc import Callable, Iterator
from functools import cached_property
from hashlib import blake2b
from threading import RLock
from typing import Any, ClassVar, Self, dataclass_transform
from weakref import WeakValueDictionary

_shared: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_lock = RLock()


class _Shared(type):
    def __call__(cls, *fields: Any) -> Any:
        identity = (cls, fields)
        node = _shared.get(identity)
        if node is None:
            node = object.__new__(cls)  # type: ignore[arg-type]
            node.__dict__.update(zip(node.field_names, fields, strict=True), fields=fields)
            with _lock:  # results are unpickled in threads
                node = _shared.setdefault(identity, node)
        return node


@dataclass_transform(eq_default=False, frozen_default=True)
class Node(metaclass=_Shared):
    """Subclasses list their fields as annotations, and are built with positional arguments."""

    fields: ClassVar[tuple[Any, ...]]
    field_names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.field_names = (*cls.field_names, *get_annotations(cls, format=Format.FORWARDREF))
        type.__setattr__(cls, "__match_args__", cls.field_names)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("nodes are immutable")

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), self.fields

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.fields))})"

    @cached_property
    def children(self) -> tuple[Any, ...]:
        return tuple(_nodes_in(self.fields))

    @cached_property
    def key(self) -> str:
        """Orders nodes the same way in every run."""
        text = _key_of(self.fields)
        return type(self).__name__ + (text if len(text) < 60 else blake2b(text.encode()).hexdigest()[:24])

    def map(self, change: Callable[[Any], Any]) -> Self:
        """The same kind of node, with `change` applied to each child."""
        return type(self)(*_mapped(self.fields, change)) if self.children else self

    def walk(self) -> Iterator[Any]:
        """Each distinct node once, parents first, in reading order."""
        seen, stack = set(), [self]
        while stack:
            node = stack.pop()
            if node not in seen:
                seen.add(node)
                yield node
                stack.extend(reversed(node.children))


def _nodes_in(fields: tuple[Any, ...]) -> Iterator[Node]:
    for field in fields:
        if isinstance(field, Node):
            yield field
        elif type(field) is tuple:
            yield from _nodes_in(field)


def _mapped(fields: tuple[Any, ...], change: Callable[[Any], Any]) -> tuple[Any, ...]:
    return tuple(
        [change(f) if isinstance(f, Node) else _mapped(f, change) if type(f) is tuple else f for f in fields]
    )


def _key_of(field: Any) -> str:
    if type(field) is tuple:
        return f"({' '.join(map(_key_of, field))})"
    if isinstance(field, Node):
        return field.key
    # Decimal digits of a huge fraction would pass Python's limit on converting integers.
    return field if isinstance(field, str) else f"{field.numerator:x}/{field.denominator:x}"
