"""What the generator is given: plain SymPy expressions, and the shapes of the names in them.

Subscripts and indices count from 0. Beside arithmetic and the elementary functions, an expression may hold

- `Indexed(IndexedBase(name), *subscripts)`, each subscript an index, an index variable or an integer;
- `Piecewise`, relations, `And`, `Or`, `Not`; `Sum(body, (i, 0, n - 1))`; `Integral(body, (s, a, b))`;
- `solve(A, b, n, k)` and `Eq(invertible(A, n), 1)`, where `A` and `b` are a `Lambda` over their indices;
- `f(z)`, `f'(z)` and `J(Tuple(arguments), Tuple(derivatives))`, made with `Function(name, unspecified=True)`.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sympy import Basic

Size = int | str


@dataclass(frozen=True)
class Variable:
    """An input: a real array, or with `axis` one position on an axis of that size."""

    name: str
    shape: tuple[Size, ...] = ()
    axis: Size | None = None
    sample: bool = False
    symmetric: bool = False


@dataclass(frozen=True)
class Definition:
    """A named quantity, or with `arguments` a function that is applied entry by entry.

    Only a public definition becomes a function of the module. When its value needs a size that none of its
    inputs has, the size is read from a variable, for choice one of `mentions`.
    """

    name: str
    value: Basic
    indices: tuple[tuple[str, Size], ...] = ()
    arguments: tuple[tuple[str, str], ...] = ()  # each as a symbol in `value`, and as a parameter
    public: bool = True
    text: str = ""
    mentions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Assignment:
    """`target[subscripts] = value`. A name other than an index variable runs over its axis."""

    target: str
    subscripts: tuple[str | int, ...]
    value: Basic
    text: str = ""


@dataclass(frozen=True)
class Dynamics:
    """A step (new values, all from the old ones) or a flow (time derivatives)."""

    name: str
    assignments: tuple[Assignment, ...]


@dataclass(frozen=True)
class Unspecified:
    """A function that the caller supplies: `f(z)`, or with `depends_on` a scalar of those quantities."""

    name: str
    depends_on: tuple[str, ...] = ()


@dataclass(frozen=True)
class Spec:
    """One module. Each definition comes after those that it uses."""

    title: str = ""
    variables: tuple[Variable, ...] = ()
    definitions: tuple[Definition, ...] = ()
    steps: tuple[Dynamics, ...] = ()
    flows: tuple[Dynamics, ...] = ()
    unspecified: tuple[Unspecified, ...] = ()
    sizes: tuple[str, ...] = ()
