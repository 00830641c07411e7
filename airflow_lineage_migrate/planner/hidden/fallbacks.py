"""Tell a constant that only fills in for a missing value from one that is given to chosen rows."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from airflow_lineage_migrate.sql.lineage.carried import alternatives, reads_a_column


def is_a_fallback(node: exp.Expr) -> bool:
    """As in `COALESCE(email, 'none')` and `IFF(email = '', 'none', email)`, but not `IFF(id = 7, 'ann', email)`."""
    return _fills_a_gap(node) and not _is_set_in_chosen_rows(node)


def _fills_a_gap(node: exp.Expr) -> bool:
    choice = node.parent
    if isinstance(choice, exp.Coalesce):
        return node.arg_key != "this" and reads_a_column(choice)
    if not isinstance(choice, exp.If | exp.Case | exp.Nvl2) or node.arg_key == "this":
        return False
    choice = choice.parent if isinstance(choice.parent, exp.Case) and choice.arg_key == "ifs" else choice
    branches, tested = alternatives(choice) or [], [choice.this]
    if isinstance(choice, exp.Case):
        if choice.this:
            return False
        branches = [each.args["true"] if each.arg_key == "ifs" else each for each in branches]
        tested = [each.this for each in choice.args["ifs"]]
    columns = {column for each in tested for column in each.find_all(exp.Column)}
    given = {column for each in branches for column in each.find_all(exp.Column)}
    return bool(columns) and columns <= given and (isinstance(choice, exp.Nvl2) or all(map(_asks_if_missing, tested)))


def _is_set_in_chosen_rows(node: exp.Expr) -> bool:
    """`UPDATE t SET email = COALESCE(email, 'a@b.example') WHERE id = 7` fills in one person's address."""
    clause = node
    while clause.parent and not isinstance(clause.parent, exp.Update):
        clause = clause.parent
    if not (update := clause.parent) or clause.arg_key != "expressions":
        return False
    merge, when = update.find_ancestor(exp.Merge), update.find_ancestor(exp.When)
    source = (merge and merge.args["using"]) or update.args.get("from_")
    clauses = [update.args.get("where"), source, merge and merge.args.get("on"), when and when.args.get("condition")]
    clauses += clause.find_all(exp.Where)
    return any(map(_picks_by_a_constant, [*filter(None, clauses), *_conditions_around(node)]))


def _conditions_around(node: exp.Expr) -> Iterator[exp.Expr]:
    """`IFF(id = 7, NVL(email, 'a@b.example'), email)` picks a row as a WHERE does."""
    while choice := node.find_ancestor(exp.If, exp.Case, exp.DecodeCase):
        if isinstance(choice, exp.DecodeCase):
            yield from (choice.expressions[0].eq(each) for each in choice.expressions[1:-1:2])
        elif isinstance(choice, exp.Case):
            yield from (choice.this.eq(each.this) if choice.this else each.this for each in choice.args["ifs"])
        else:
            yield choice.this
        node = choice


def _picks_by_a_constant(clause: exp.Expr) -> bool:
    if clause.find(exp.Values) or any(not each.args.get("from_") for each in clause.find_all(exp.Select)):
        return True
    tests = clause.find_all(exp.Predicate)
    return any(not _asks_if_missing(test) and not all(map(reads_a_column, test.iter_expressions())) for test in tests)


def _asks_if_missing(condition: exp.Expr) -> bool:
    if isinstance(condition, exp.Paren | exp.Not | exp.Connector):
        return all(map(_asks_if_missing, condition.iter_expressions()))
    is_a_test = isinstance(condition, exp.Is | exp.EQ | exp.NEQ)
    return is_a_test and any(map(_is_nothing, condition.iter_expressions()))


def _is_nothing(node: exp.Expr) -> bool:
    return isinstance(node, exp.Null) or (node.is_string and not node.name.strip())
