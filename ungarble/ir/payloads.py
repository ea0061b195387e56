"""The payloads of terms and instructions. ``terms`` lists the payload of each operator."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, cast

from ungarble.ir.ops import Op

type Payload = (
    Fraction
    | str
    | int
    | tuple[str, str]
    | tuple[str, int | None]
    | tuple[int, ...]
    | Callable[..., Any]
    | None
)


class PayloadAccessors:
    """Typed views of ``data``. Each raises ``TypeError`` if ``op`` has another payload."""

    __slots__ = ()
    op: Op
    data: Payload

    @property
    def rational(self) -> Fraction:
        """The value of a number."""
        if type(data := self.data) is Fraction:
            return data
        raise self._make_payload_error("rational")

    @property
    def name(self) -> str:
        """The name of a variable, a constant or a called function."""
        if isinstance(data := self.data, str):
            return data
        raise self._make_payload_error("name")

    @property
    def bound(self) -> str:
        """The name of the variable that a binder binds in its body."""
        data = self.data
        name = data[0] if isinstance(data, tuple) else data
        if isinstance(name, str):
            return name
        raise self._make_payload_error("bound variable")

    @property
    def direction(self) -> str:
        """The direction of a limit: "+", "-" or "+-"."""
        if self.op == Op.LIMIT:
            return cast("tuple[str, str]", self.data)[1]
        raise self._make_payload_error("direction")

    @property
    def order(self) -> int | None:
        """The order of a derivative, or None if the order is its last argument."""
        if self.op == Op.DERIVATIVE:
            return cast("tuple[str, int | None]", self.data)[1]
        raise self._make_payload_error("order")

    @property
    def edit_indices(self) -> tuple[int, ...]:
        """The index of the edit that selects each alternative of a choice."""
        if self.op == Op.CHOICE:
            return cast("tuple[int, ...]", self.data)
        raise self._make_payload_error("edit_indices")

    def rename_bound(self, name: str) -> Payload:
        """Return the payload of this binder with ``name`` as its variable."""
        if self.op == Op.LIMIT:
            return name, self.direction
        return (name, self.order) if self.op == Op.DERIVATIVE else name

    def _make_payload_error(self, accessor: str) -> TypeError:
        return TypeError(f"the operator {self.op} has no {accessor}: its data is {self.data!r}")
