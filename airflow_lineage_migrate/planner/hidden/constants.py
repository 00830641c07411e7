"""Find the constants in a statement that can be someone's data, and the places where they meet other values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from sqlglot import exp

from airflow_lineage_migrate.errors import SqlError
from airflow_lineage_migrate.planner.hidden.fallbacks import is_a_fallback
from airflow_lineage_migrate.sql.lineage.carried import JOIN_TEXT, alternatives, bound_to, reads_a_column
from airflow_lineage_migrate.sql.statement import analyse
from airflow_lineage_migrate.sql.volatility import is_hash, volatility_of

# equality: both sides are values of the column. search: one is a piece of a value. range: one is a bound.
# call: a built-in function gets them from columns, and may look for one in another.
Test = Literal["equality", "search", "range", "call"]

SAY_NOTHING = frozenset({"", "0", "1"})
_PLACEHOLDERS = frozenset({"N/A", "NOT APPLICABLE", "UNKNOWN", "REDACTED", "NULL", "-", "-1"})
_CLASSES = re.compile(r"(?:a-z|A-Z|a-f|A-F|0-9)(?=[^\[\]]*\])|\[:\w+:\]|\\[dDsSwWb]|\{\d{0,2},?\d{0,2}\}")
_SHORT_PIECE = 4  # letters and digits, as in LIKE 'ab%' or '.com'
_DIGEST = re.compile(r"[0-9a-fA-F]{32,128}")
_JSON_FIELD = re.compile(r""""([^"]{1,255})"\s*:\s*("[^"]*"|[-+\d.]+)""")
_DBT_NULL = "_dbt_utils_surrogate_key_null_"
_LITERALS = (exp.Literal, exp.RawString, exp.HexString)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.EqualNull, exp.Nullif, exp.ArrayContains)
_RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_BY_KEY = (exp.GetExtract, exp.Bracket)
_LOOKUPS = (
    *(exp.RegexpExtract, exp.RegexpExtractAll, exp.JarowinklerSimilarity, exp.Search, exp.ArrayPosition),
    *(exp.ArrayOverlaps, exp.ArrayIntersect, exp.ArrayExcept, exp.ArrayRemove, *_BY_KEY),
)
_SEARCHES = (
    *_LOOKUPS,
    *(exp.Like, exp.ILike, exp.RegexpLike, exp.RegexpILike, exp.RegexpInstr, exp.RegexpReplace, exp.RegexpCount),
    *(exp.Contains, exp.StartsWith, exp.EndsWith, exp.StrPosition, exp.Replace, exp.Levenshtein),
)
# Their text constants name a field, a format or a separator, or they are salts.
_TAKE_NO_DATA = (
    *(exp.Cast, exp.JSONExtract, exp.JSONExtractScalar, exp.XMLGet, exp.GroupConcat, exp.Collate),
    *(exp.ArrayToString, exp.ConvertTimezone, exp.Explode, exp.Connector, exp.Exists, *JOIN_TEXT),
)
_SETTINGS = frozenset({"format", "unit", "zone", "separator", "charset", "parameters", "key"})
_STORED_ARGUMENTS: dict[type[exp.Expr], tuple[str, ...]] = {
    **dict.fromkeys((exp.ObjectInsert, exp.MapInsert), ("value",)),
    **dict.fromkeys((exp.ArrayAppend, exp.ArrayPrepend, exp.ArrayInsert), ("expression",)),
    **dict.fromkeys((exp.ArrayConcat, exp.MapCat), ("this", "expression", "expressions")),
}
_TAKE_KEYS = frozenset({"OBJECT_DELETE", "OBJECT_PICK", "GET_IGNORE_CASE", "OBJECT_CONSTRUCT_KEEP_NULL"})
# Of a text. Other runs of digits may be the number of a person, a phone or a card.
_NUMBER_OR_TIME = re.compile(
    r"[-+]?\d{0,8}(?:\.\d*)?|(?:19|20)(?:\d\d){5,6}"
    r"|(?:\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|[-+]?\d\d?:\d\d)(?:[\sT:][-+\d\s.:Z]*)?"
)
_LISTS = (exp.Any, exp.All, exp.Tuple, exp.Array, exp.Struct, exp.PropertyEQ, exp.PivotAlias)


def operands(node: exp.Expr) -> Sequence[exp.Expr] | None:
    """What a node carries into its result. An expression of constants ends the walk.

    `LOWER(email)` is still an address, and `email IS NULL` is not. The '@' in `SPLIT_PART(email, '@', 2)` is no data.
    """
    if (chosen := alternatives(node)) is not None:
        return chosen
    is_a_list = isinstance(node, _LISTS) and not isinstance(node, exp.Struct)  # An object's keys may be data too.
    if not (is_a_list or _varies(node)) or volatility_of(node):
        return None
    if isinstance(node, _LISTS + JOIN_TEXT):
        return [each for each in node.iter_expressions() if not isinstance(each, exp.Identifier) or bound_to(each)]
    if isinstance(node, exp.Predicate | exp.Count | exp.Length) or is_hash(node):
        return []
    return [it for it in node.iter_expressions() if _varies(it) or _may_be_picked(it, node) or _is_put_in(it, node)]


def _varies(node: exp.Expr) -> bool:
    """A constant beside the clock or a random value is as plain to see as one beside a column."""
    return reads_a_column(node) or any(map(volatility_of, node.walk()))


def _may_be_picked(constant: exp.Expr, call: exp.Expr) -> bool:
    """A column may choose from a text, as in `SPLIT_PART('a@b.example,c@d.example', ',', id)`."""
    is_a_key = isinstance(call, _BY_KEY) and constant.arg_key != "this"
    return not (is_a_key or _takes_no_data(call)) and is_text(constant)


def _is_put_in(constant: exp.Expr, call: exp.Expr) -> bool:
    """An object or array stores it whole. A query may give every row a short label in that way."""
    is_stored = constant.arg_key in _STORED_ARGUMENTS.get(type(call), ())
    return is_stored and (bool(call.find_ancestor(exp.Update)) or can_be_data(constant, as_a_piece=True))


def literals_in(node: exp.Expr) -> list[exp.Expr]:
    keys = (pair.this for pair in node.find_all(exp.PropertyEQ) if isinstance(pair.this, exp.Identifier))
    found = (*node.find_all(*_LITERALS), *(key for key in keys if key.parent and not reads_a_column(key.parent)))
    return [each for each in found if not each.find_ancestor(exp.DataType)]


def can_be_data(node: exp.Expr, as_a_piece: bool = False) -> bool:
    if isinstance(node, exp.Column):
        return False
    if any(map(volatility_of, node.walk())):
        return any(can_be_data(each, as_a_piece) for each in operands(node) or ())
    texts = [_spelled_out(each) for each in literals_in(node) if each.name.upper() not in _PLACEHOLDERS]
    if as_a_piece or isinstance(node.parent, JOIN_TEXT):
        return any(map(is_long, texts))
    return any(text not in SAY_NOTHING and any(map(str.isalnum, text)) for text in texts)


def _spelled_out(literal: exp.Expr) -> str:
    """A pattern's ranges and classes, as in `[a-z]{4}`, are no one's data."""
    is_a_pattern = literal.parent and literal.parent.key.startswith("regexp") and literal.arg_key == "expression"
    return _CLASSES.sub("", literal.name) if is_a_pattern else literal.name


def is_data(default: str | None) -> bool:
    """Of a column's default."""
    try:
        return bool(default) and can_be_data(analyse(f"SELECT {default}").tree.expressions[0])
    except SqlError:
        return True


def is_hashed(node: exp.Expr) -> bool:
    """A short text, as in `MD5('-1')`, is the key of an unknown member and not someone's data."""
    is_computed = any(is_hash(each) and can_be_data(each, as_a_piece=True) for each in node.walk())
    return is_computed or any(_is_a_digest(each.name) for each in literals_in(node))


def _is_a_digest(text: str) -> bool:
    """A run of zeros is the key of an unknown member too."""
    return bool(_DIGEST.fullmatch(text)) and len(set(text)) > _SHORT_PIECE


def long_texts(node: exp.Expr) -> set[str]:
    return {each.name for each in literals_in(node) if is_long(each.name)}


def is_long(text: str) -> bool:
    return text != _DBT_NULL and sum(map(str.isalnum, text)) > _SHORT_PIECE


def fields_spelled_out(tree: exp.Expr) -> set[str]:
    """In upper case, the keys to which a JSON text or a constant object gives a value that can be data."""
    texts = (each.name for each in tree.find_all(*_LITERALS))
    keys = {key for text in texts for key, value in _JSON_FIELD.findall(text) if is_long(value)}
    pairs = (each for each in tree.find_all(exp.PropertyEQ) if not reads_a_column(each))
    keys.update(pair.this.name for pair in pairs if can_be_data(pair.expression, as_a_piece=True))
    return {key.upper() for key in keys}


def keys_made_by(node: exp.Expr) -> list[exp.Expr]:
    """The values that become an object's keys. FLATTEN's KEY was one already."""
    keys = [node.this] if isinstance(node, exp.ObjectAgg | exp.PropertyEQ | exp.JSONKeyValue) else []
    keys += [node.args["key"]] if isinstance(node, exp.ObjectInsert) else []
    return [each for each in keys if reads_a_column(each) and each.name.upper() != "KEY"]


def opened_by_a_key(node: exp.Expr) -> exp.Expr | None:
    """The object in `o['name']`, `o:name` and similar functions."""
    if isinstance(node, (*_BY_KEY, exp.JSONExtract, exp.JSONExtractScalar, exp.ObjectInsert)) or _takes_keys(node):
        opened, *keys = (node.expressions if isinstance(node, exp.Anonymous) else node.iter_expressions()) or [node]
        if any(isinstance(each, exp.JSONPath) or can_be_data(each) for each in keys):
            return opened
    return None


def _takes_keys(node: exp.Expr) -> bool:
    return isinstance(node, exp.Func) and node.name.upper() in _TAKE_KEYS


def is_whole(node: exp.Expr) -> bool:
    """False for the constants in `'mailto:' || email` and `COALESCE(email, 'unknown')`."""
    return not (is_a_fallback(node) or (isinstance(node.parent, JOIN_TEXT) and reads_a_column(node.parent)))


def is_in_a_row(node: exp.Expr) -> bool:
    """False for a label that each row of a table gets, as in `SELECT id, 'web' FROM orders`."""
    holder = node.find_ancestor(exp.Select, exp.Insert, exp.Update, exp.From, exp.Join, exp.Lateral, exp.Values)
    if isinstance(holder, exp.Select):
        items = holder.expressions
    else:
        items = [holder.expression] if isinstance(holder, exp.Insert) and holder.expression else []
    beside = (each for item in items for each in item.walk(prune=_is_one_value))
    return not any(isinstance(each, exp.Column | exp.Star) and not volatility_of(each) for each in beside)


def _is_one_value(node: exp.Expr) -> bool:
    return isinstance(node, exp.Query | exp.AggFunc)


def tests(node: exp.Expr) -> Iterator[tuple[Test, list[exp.Expr]]]:
    """The comparisons that the node itself makes, each with its sides."""
    if isinstance(node, exp.Case) and node.this:
        yield "equality", [node.this, *(branch.this for branch in node.args["ifs"])]
    elif isinstance(node, exp.DecodeCase):
        yield "equality", [node.expressions[0], *node.expressions[1:-1:2]]
    elif difference := _difference_from_zero(node):
        yield "equality", [difference.this, difference.expression]
    elif isinstance(node, _BY_KEY) and not any(map(reads_a_column, list(node.iter_expressions())[1:])):
        return  # A constant key is the name of a field.
    elif isinstance(node, _EQUALITIES + _RANGES + _SEARCHES):
        kind: Test = "equality" if isinstance(node, _EQUALITIES) else "range" if isinstance(node, _RANGES) else "search"
        yield "search" if kind == "range" and _has_text(node) else kind, list(node.iter_expressions())
    elif isinstance(node, exp.Func) and not _takes_no_data(node) and _has_text(node):  # It may look for the text.
        yield "search", [each for each in node.iter_expressions() if reads_a_column(each) or not is_a_setting(each)]


def columns_passed_together(node: exp.Expr) -> list[exp.Expr]:
    """The arguments of a built-in function that can bring a hidden value and a text from elsewhere together."""
    is_a_call = isinstance(node, exp.Func) and not (_takes_no_data(node) or next(tests(node), None))
    passed = list(filter(reads_a_column, node.iter_expressions())) if is_a_call else []
    return passed if len(passed) > 1 else []


def _difference_from_zero(node: exp.Expr) -> exp.Expr | None:
    """`DATEDIFF(day, dob, '1971-03-12') = 0` compares the two dates."""
    sides = [each.unnest() for each in node.iter_expressions()] if isinstance(node, exp.EQ | exp.NEQ) else []
    has_zero = any(each.is_number and each.name == "0" for each in sides)
    return next((each for each in sides if has_zero and isinstance(each, exp.Sub | exp.DateDiff)), None)


def is_a_match(node: exp.Expr) -> bool:
    """Whether it gives the same for every constant that matches nothing."""
    is_changed = isinstance(node, (exp.Replace, exp.RegexpReplace, exp.Levenshtein, *_LOOKUPS))
    return isinstance(node, (exp.Case, exp.DecodeCase, *_EQUALITIES, *_SEARCHES)) and not is_changed


def _takes_no_data(call: exp.Expr) -> bool:
    is_listed = isinstance(call, _TAKE_NO_DATA + _LISTS) or _takes_keys(call)
    return is_listed or is_hash(call) or alternatives(call) is not None


def _has_text(node: exp.Expr) -> bool:
    """A bound such as `email > 'a@b.example'` is most often the last value of the batch before."""
    return any(is_text(each) for each in node.iter_expressions() if not reads_a_column(each))


def is_a_setting(node: exp.Expr) -> bool:
    """The namespace of `UUID_STRING(namespace, email)` is a salt."""
    is_named = node.arg_key in _SETTINGS and not node.find(exp.Struct, exp.Array)
    return is_named or (isinstance(node.parent, exp.Uuid) and node.arg_key == "this")


def is_text(constant: exp.Expr) -> bool:
    is_data = not is_a_setting(constant) and can_be_data(constant, as_a_piece=True)
    return is_data and not all(each.is_number or _NUMBER_OR_TIME.fullmatch(each.name) for each in literals_in(constant))
