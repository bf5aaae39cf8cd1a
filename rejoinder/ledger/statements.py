"""Statements that are built once, and given their values as they run.

They are for what every batch does, where building would take as long as running. A parameter of a
statement that writes mustn't have a column's name, or SQLAlchemy would set that column.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

Values = Mapping[str, Any]
Query = sa.Select[*tuple[Any, ...]]
Follow = Callable[[sa.FromClause], sa.Insert]

_MANY_ROWS = 200

kept = lru_cache(maxsize=256)


class _Listed(sa.TypeDecorator[Collection[Any]]):
    impl = sa.types.NullType
    cache_ok = True

    def process_bind_param(self, value: Collection[Any] | None, dialect: sa.Dialect) -> object:
        values = list(value or ())
        return as_array(values) if dialect.name == "postgresql" else to_json(values).decode()


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, listed = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "postgresql":
        return f"{column} = ANY ({listed})"
    return f"{column} IN (SELECT value FROM json_each({listed}))"


def among_given(column: sa.ColumnElement[Any], name: str = "ids") -> sa.ColumnElement[bool]:
    """`Transaction.among`, of the numbers or texts in the parameter of this name."""
    return _Among(column, sa.bindparam(name, type_=_Listed())).as_comparison(1, 2)


def as_array(values: list[Any]) -> str | list[Any]:
    """For PostgreSQL. Whole numbers go as text, since psycopg is slow at lists."""
    if all(type(value) is int for value in values):
        return "{" + ",".join(map(str, values)) + "}"
    return values


@kept
def of_given_apps(query: Query) -> Query:
    return query.where(among_given(query.selected_columns.app_id, "app_ids"))


class Shape(NamedTuple):
    """Of rows that go to PostgreSQL as a JSON array for each column, which it reads far faster."""

    table: sa.TableClause
    names: tuple[str, ...]
    sent_once: frozenset[str]


def by_column(table: sa.TableClause, rows: Sequence[Values]) -> tuple[Shape, Values]:
    """With the parameters for `as_query`."""
    given: dict[str, object] = {}
    sent_once = set()
    for name in rows[0]:
        values = list(map(itemgetter(name), rows))
        # Only of many rows, since each choice of such columns is a statement to compile.
        may_be = given and len(rows) >= _MANY_ROWS and not isinstance(table.c[name].type, sa.JSON)
        if may_be and values.count(values[0]) == len(values):
            sent_once.add(name)
        given[f"each_{name}"] = values[0] if name in sent_once else to_json(values).decode()
    return Shape(table, tuple(rows[0]), frozenset(sent_once)), given


@kept
def as_query(shape: Shape) -> Query:
    def column(name: str) -> sa.Label[Any]:
        kind, key = shape.table.c[name].type, f"each_{name}"
        if name in shape.sent_once:
            return sa.cast(sa.bindparam(key, type_=kind), kind).label(name)
        return sa.cast(sa.func.json_array_elements_text(sa.bindparam(key)), kind).label(name)

    return sa.select(*map(column, shape.names))


@kept
def inserting(statement: sa.Insert, shape: Shape) -> sa.Insert:
    return statement.from_select(shape.names, as_query(shape))


@kept
def updating(shape: Shape) -> sa.Update:
    table, given = shape.table, as_query(shape).subquery()
    # Naming the ids again lets the planner use the primary key whatever its statistics.
    chosen = table.update().where(table.c.id == given.c.id, among_given(table.c.id))
    return chosen.values({name: given.c[name] for name in shape.names if name != "id"})


@kept
def in_turn(
    change: sa.Update, columns: tuple[sa.ColumnElement[Any], ...], then: Follow, *, as_one: bool
) -> list[sa.Executable]:
    """For `Transaction.change_then`."""
    if as_one:
        return [then(change.returning(*columns).cte())]
    assert change.whereclause is not None
    return [change, then(sa.select(*columns).where(change.whereclause).subquery())]
