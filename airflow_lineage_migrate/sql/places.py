"""Find the tables, functions and sequences that a statement names, each with its place in the text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.names import Parts, identifier
from airflow_lineage_migrate.sql.edit import Edit
from airflow_lineage_migrate.sql.split import Token, scan
from airflow_lineage_migrate.sql.tokens import Tokens, name_in_string

Role = Literal["write", "read", "function", "sequence", "stage"]
_QUERIES = (exp.Select, exp.Update, exp.Delete, exp.Merge)
_WRITERS = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Create, exp.Alter)


@dataclass(eq=False)
class Reference:
    parts: Parts  # as written, with case folded
    role: Role
    start: int
    end: int
    node: exp.Expr | None = None  # of a table, in a Statement
    alias: str = ""
    qualifiers: list[tuple[int, int, int]] = field(default_factory=list)  # `s.t` in `s.t.c`: start, end, parts
    rivals: tuple[str, ...] = ()  # what the statement's other tables go by, if it tells columns apart by that

    def rename(self, name: Parts) -> list[Edit]:
        """Point this reference, and the columns that it qualifies, at another object."""
        if name == self.parts:
            return []
        if name[-1] != self.parts[-1] and name[-1] in self.rivals:
            return self._aliased(identifier(*name), "name")
        return [Edit(self.start, self.end, identifier(*name), "name")] + [
            Edit(start, end, identifier(*(name if length > 1 else name[-1:])), "name")
            for start, end, length in self.qualifiers
            if length > 1 or name[-1] != self.parts[-1]
        ]

    def replace_with_query(self, query: str, reason: str) -> list[Edit]:
        """Read `query` where the table stood, under the table's name."""
        return self._aliased(f"({query})", reason)

    def _aliased(self, source: str, reason: str) -> list[Edit]:
        # `s.t.c` may reach past a nearer table T, so it gets a name that only the same table can have.
        is_spelled_out = any(length > 1 for _, _, length in self.qualifiers)
        own = identifier(".".join([*self.parts, ""]) if is_spelled_out else self.parts[-1])
        alias = "" if self.alias else f" AS {own}"
        return [Edit(self.start, self.end, f"{source}{alias}", reason)] + [
            Edit(start, end, own, reason) for start, end, _ in self.qualifiers if is_spelled_out
        ]


class Places:
    """Where names stand. sqlglot says where a name's part starts; the tokens give the whole name."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(scan(text))
        while self.tokens and self.tokens[-1].key == ";":
            self.tokens.pop()
        if any(token.key == ";" for token in self.tokens):
            raise SqlError("The text holds more than one statement.")
        self._index = {token.start: index for index, token in enumerate(self.tokens)}

    def index(self, node: exp.Expr) -> int:
        index = self._index.get(node.meta.get("start", -1))
        if index is None:
            raise SqlError("A name in the statement is written in a way that is not understood.")
        return index

    def name_ending(self, last: int, role: Role) -> Reference:
        """The dotted name whose last part is the token at `last`."""
        first = last
        while first >= 2 and self.tokens[first - 1].key == ".":
            before = first - 3 if first >= 3 and self.tokens[first - 2].key == "." else first - 2
            if not _is_name(self.tokens[before]):
                break
            first = before
        start, end = self.tokens[first].start, self.tokens[last].end
        return Reference(Tokens(self.text[start:end]).name(), role, start, end)


def find_names(nodes: list[exp.Expr], places: Places) -> tuple[list[Reference], list[Reference]]:
    """The references, and apart from them the calls by a bare name."""
    tables = [found for node in nodes if (found := _table(node, places))]
    _attach_qualifiers(nodes, tables, places)
    calls = list(_calls(nodes, places))
    references = [*tables, *(call for call in calls if len(call.parts) > 1), *_sequences(nodes, places)]
    return references, [call for call in calls if len(call.parts) == 1]


def _is_name(token: Token) -> bool:
    return token.kind == "name" or (token.kind == "word" and not token.key[0].isdigit())


def _table(node: exp.Expr, places: Places) -> Reference | None:
    if not isinstance(node, exp.Table | exp.TableFromRows):
        return None
    inner = node.this.this if isinstance(node.this, exp.DynamicIdentifier) else node.this
    if node.name.startswith("@") and not isinstance(inner, exp.Identifier):
        return Reference((node.name,), "stage", 0, 0, node)
    if isinstance(inner, exp.Identifier):
        if "start" not in inner.meta and not node.args.get("db") and _names_a_cte(node, _folded(inner)):
            return None  # Not in the text: `_parse` added it to a recursive view.
        reference = places.name_ending(places.index(inner), _role(node))
    elif isinstance(inner, exp.Literal | exp.RawString):
        index = places.index(inner)
        if not 2 <= index < len(places.tokens) - 1 or places.tokens[index - 2].key not in ("IDENTIFIER", "TABLE"):
            raise SqlError("A string stands where a table's name should.")
        start, end = places.tokens[index - 2].start, places.tokens[index + 1].end
        reference = Reference(name_in_string(inner.name), _role(node), start, end)
    elif (
        inner is node.this and isinstance(inner, exp.Func | exp.Dot | exp.Window) and not isinstance(inner, exp.Concat)
    ):
        return None  # A table function: its name is among the calls.
    else:
        raise SqlError("A table's name comes from a variable or expression whose value is not known.")
    reference.node, reference.alias = node, node.alias
    is_cte = reference.role == "read" and len(reference.parts) == 1 and _names_a_cte(node, reference.parts[0])
    is_dual = reference.role == "read" and reference.parts == ("DUAL",)  # One constant row, and no table.
    return None if is_cte or is_dual else reference


def _role(table: exp.Expr) -> Role:
    holder = table.parent if isinstance(table.parent, exp.Schema | exp.UserDefinedFunction) else table
    written = isinstance(holder.parent, _WRITERS) and holder.arg_key == "this"
    return "write" if written or isinstance(holder.parent, exp.Drop | exp.TruncateTable | exp.AlterRename) else "read"


def _folded(node: object) -> str:
    if not isinstance(node, exp.Identifier):
        return ""
    return node.name if node.quoted else node.name.upper()


def _names_a_cte(table: exp.Expr, name: str) -> bool:
    """In `WITH a AS (SELECT * FROM a) SELECT * FROM a`, the first `a` read is a table and the second the CTE."""
    child = table
    while parent := child.parent:
        visible: list[exp.Expr] = []
        if isinstance(parent, exp.With) and child.index is not None:
            visible = parent.expressions[: child.index + _is_recursive_branch(table, child)]
        elif child.arg_key != "with_" and (ctes := parent.args.get("with_")):
            visible = ctes.expressions
        if any(_folded(cte.args["alias"].this) == name for cte in visible):
            return True
        child = parent
    return False


def _is_recursive_branch(table: exp.Expr, cte: exp.Expr) -> bool:
    # Snowflake does not ask for the word RECURSIVE: a later branch of a UNION ALL sees its own CTE.
    anchor = body = cte.this.unnest()
    while isinstance(anchor, exp.Union):
        anchor = anchor.this
    return anchor is not body and not any(node is table for node in anchor.walk())


def _attach_qualifiers(nodes: list[exp.Expr], tables: list[Reference], places: Places) -> None:
    """Give each table without an alias the columns that name it: `orders` owns the `orders.` of `orders.id`."""
    unaliased = {id(table.node): table for table in tables if not table.alias}
    if not unaliased:
        return
    in_scope: dict[int, list[tuple[Parts, Reference | None]]] = defaultdict(list)
    for node in nodes:
        if table := unaliased.get(id(node)):
            in_scope[id(node.find_ancestor(*_QUERIES))].append((table.parts, table))
        elif (isinstance(node, exp.TableAlias) and not isinstance(node.parent, exp.CTE)) or (
            isinstance(node, exp.Table) and not node.alias
        ):
            in_scope[id(node.find_ancestor(*_QUERIES))].append(((_folded(node.this),), None))
    for node in nodes:
        if isinstance(node, exp.Column) and isinstance(node.args.get("table"), exp.Identifier):
            qualifier = places.name_ending(places.index(node.args["table"]), "read")
            if _folded(node.this) != "NEXTVAL" and (owner := _owner(node, qualifier.parts, in_scope)):
                owner.qualifiers.append((qualifier.start, qualifier.end, len(qualifier.parts)))
    if any((isinstance(node, exp.Column) and node.table) or _is_a_column_by_text(node) for node in nodes):
        names = tuple(sorted({parts[-1] for scope in in_scope.values() for parts, _ in scope}))
        for table in filter(_may_have_an_alias, unaliased.values()):
            table.rivals = names


def _is_a_column_by_text(node: exp.Expr) -> bool:
    """As `IDENTIFIER('orders.id')` is."""
    return isinstance(node, exp.DynamicIdentifier) and not isinstance(node.parent, exp.Table) and "." in node.name


def _may_have_an_alias(table: Reference) -> bool:
    holder = table.node.parent if table.node else None
    return isinstance(holder, (*_QUERIES, exp.From, exp.Join, exp.Subquery)) and table.role != "stage"


def _owner(
    column: exp.Expr, qualifier: Parts, in_scope: dict[int, list[tuple[Parts, Reference | None]]]
) -> Reference | None:
    """The nearest of the tables that spell out most of the qualifier: `raw.t.c` prefers an outer `raw.t` to `t`."""
    owner, most = None, 0
    query = column.find_ancestor(*_QUERIES)
    while query:
        for parts, table in in_scope.get(id(query), ()):
            shared = min(len(parts), len(qualifier))
            if shared > most and parts[-shared:] == qualifier[-shared:]:
                owner, most = table, shared
        query = query.find_ancestor(*_QUERIES)
    return owner


def _calls(nodes: list[exp.Expr], places: Places) -> Iterator[Reference]:
    # From tokens, since sqlglot turns a user's function into its own node when some dialect has one of that name.
    heads = {
        node.meta.get("start")
        for node in nodes
        if isinstance(node, exp.Identifier) and not isinstance(node.parent, exp.Anonymous | exp.Dot)
    }
    for index, token in enumerate(places.tokens[:-1]):
        if places.tokens[index + 1].key == "(" and _is_name(token) and token.start not in heads:
            yield places.name_ending(index, "function")
    for node in nodes:
        if isinstance(node, exp.DynamicIdentifier) and (node.expressions or _is_called_bare(node, places)):
            raise SqlError("A function is named through IDENTIFIER(). Write its name.")


def _is_called_bare(node: exp.DynamicIdentifier, places: Places) -> bool:
    """sqlglot drops the empty parentheses of `IDENTIFIER('f')()`."""
    after = places.index(node.this) + 1 if "start" in node.this.meta else len(places.tokens)
    return [token.key for token in places.tokens[after : after + 3]] == [")", "(", ")"]


def _sequences(nodes: list[exp.Expr], places: Places) -> Iterator[Reference]:
    aliases = {(_folded(node.this),) for node in nodes if isinstance(node, exp.TableAlias)}
    tokens = places.tokens
    for index, token in enumerate(tokens):
        if token.key == "NEXTVAL" and index >= 2 and tokens[index - 1].key == "." and _is_name(tokens[index - 2]):
            if (sequence := places.name_ending(index - 2, "sequence")).parts not in aliases:
                yield sequence
        elif token.key == "GETNEXTVAL" and index + 2 < len(tokens) and tokens[index + 1].key == "(":
            close = next(later for later in range(index, len(tokens)) if tokens[later].key == ")")
            yield places.name_ending(close - 1, "sequence")
