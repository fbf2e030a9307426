"""Collects the rules of a module."""

from collections.abc import Callable, Container, Sequence

from ..generator import Generator, Rule
from ..tree import Node
from ..values import SCALARS, Type

Make = Callable[[Generator, Type], Node | None]
ANY_RANK = range(9)
TENSORS = range(1, 9)


class Rules(list[Rule]):
    def add(
        self,
        weight: float,
        scalars: Sequence[str] = SCALARS,
        ranks: Container[int] = ANY_RANK,
        *,
        needs_tensors: bool = False,
        is_exact: bool = True,
    ) -> Callable[[Make], Make]:
        """Declares a rule that makes values of those scalar types and ranks."""

        def declare(make: Make) -> Make:
            def make_if_fit(g: Generator, want: Type) -> Node | None:
                if needs_tensors and not (g.has_tensors and want.rank < 4 and g.room(want) > 1):
                    return None
                return make(g, want) if want.scalar in scalars and want.rank in ranks else None

            self.append(Rule(make_if_fit, weight, is_exact))
            return make

        return declare
