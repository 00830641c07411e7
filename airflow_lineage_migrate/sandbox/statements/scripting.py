"""Snowflake Scripting: a block is read into steps, and each SQL statement in it runs with a history row of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count

from .. import datatypes as types
from ..datatypes import DataType, read_type
from ..errors import Refusal, bad_identifier
from ..lexer import opens_block, splice, tokens
from ..query.scope import Field, Relation
from ..query.values import constant
from ..results import Result
from ..sessions import Constant
from .statement import Statement

Step = Callable[[], object]
_NOTHING = Constant(None, types.TEXT)


class _Leave(Exception):
    """RETURN with its result, BREAK or CONTINUE."""

    def __init__(self, word: str, result: Result | None = None) -> None:
        self.word, self.result = word, result


@dataclass
class _State:
    statement: Statement
    variables: dict[str, Constant]
    results: dict[str, Callable[[], Result]] = field(default_factory=dict)  # Result sets and cursors.
    records: dict[str, list[Field]] = field(default_factory=dict)
    exceptions: dict[str, Refusal] = field(default_factory=dict)
    caught: Refusal | None = None

    def evaluate(self, text: str, datatype: DataType | None = None) -> Constant:
        context = replace(self.statement.context, binds=self.variables)
        context.check_running()
        compiler = self.statement.compiler.within(context)
        scope = compiler.scope((name, constant(*value)) for name, value in self.variables.items())
        scope.relations = [Relation((name,), fields, str) for name, fields in self.records.items()]
        return compiler.evaluate(scope.value(compiler.parse(text)), datatype)

    def holds(self, text: str) -> bool:
        return self.evaluate(text, types.BOOLEAN).cell == "true"

    def run(self, sql: str) -> Result:
        """One statement. `INTO :a, :b` takes its row."""
        found = list(tokens(sql))
        into = [n for n, token in enumerate(found) if token.key == "INTO" and found[n + 1].text == ":"]
        names, end = list[str](), into[0] if into else 0
        while into and end + 2 < len(found) and found[end + 1].text == ":" and (not names or found[end].text == ","):
            names.append(found[end + 2].key)
            end += 3
        text = splice(sql, [(found[into[0]].start, found[end - 1].end, "")]) if into else sql
        result = self.statement.run_child(replace(self.statement.context, binds=self.variables), text, None)
        for n, name in enumerate(names):
            self.variables[name] = Constant(result.rows[0][n] if result.rows else None, result.columns[n][1])
        self.variables["SQLROWCOUNT"] = Constant(str(sum(result.changed.values())), types.INTEGER)
        return result


def run_block(statement: Statement, label: str) -> Result:
    reader = _Reader(_State(statement, dict(statement.context.binds)), label)
    block = reader.block() if statement.words.at("DECLARE", "BEGIN") else reader.step()
    statement.words.accept(";")
    statement.words.finish()
    try:
        block()
    except _Leave as leave:
        if leave.result:
            return leave.result
    return Result([(label, types.TEXT)], [[None]])


def _in_order(steps: list[Step]) -> Step:
    return lambda: [step() for step in steps]


class _Reader:
    def __init__(self, state: _State, label: str) -> None:
        self.state, self.words, self.label = state, state.statement.words, label

    def block(self) -> Step:
        words, steps = self.words, []
        if words.accept("DECLARE"):
            while not words.at("BEGIN"):
                steps.append(self._declaration())
                words.expect(";")
        words.expect("BEGIN")
        body, handlers = _in_order([*steps, self._steps("END", "EXCEPTION")]), []
        words.accept("EXCEPTION")
        while words.accept("WHEN"):
            names = words.until("THEN").upper().split()
            words.expect("THEN")
            handlers.append((names, self._steps("END", "WHEN")))
        words.expect("END")
        return lambda: self._guarded(body, handlers)

    def _guarded(self, body: Step, handlers: list[tuple[list[str], Step]]) -> None:
        state = self.state
        try:
            body()
        except Refusal as error:
            kinds = {"OTHER", next((name for name, own in state.exceptions.items() if own is error), "STATEMENT_ERROR")}
            handler = next((step for names, step in handlers if kinds & set(names)), None)
            if handler is None:
                raise
            state.caught = error
            state.variables["SQLCODE"] = Constant(str(error.code), types.INTEGER)
            state.variables |= {
                "SQLERRM": Constant(error.message, types.TEXT),
                "SQLSTATE": Constant(error.state, types.TEXT),
            }
            handler()

    def _steps(self, *ends: str) -> Step:
        steps = []
        while not self.words.at(*ends):
            steps.append(self.step())
            self.words.expect(";")
        return _in_order(steps)

    def step(self) -> Step:
        words, state = self.words, self.state
        if words.at("DECLARE") or (words.at("BEGIN") and opens_block(words.peek(1))):
            return self.block()
        if words.accept("LET") or words.peek(1).text == ":=":
            return self._declaration()
        if word := words.accept("IF", "CASE"):
            return self._choice(word)
        if words.at("FOR", "WHILE", "LOOP", "REPEAT"):
            return self._loop()
        if word := words.accept("RETURN", "BREAK", "EXIT", "CONTINUE", "ITERATE"):
            return self._leave(word)
        if words.accept("RAISE"):
            return self._raise(None if words.at(";") else words.identifier())
        if words.accept("NULL"):
            return _in_order([])
        sql = words.until(";")
        return lambda: state.run(sql)

    def _declaration(self) -> Step:
        words, state = self.words, self.state
        name = words.identifier()
        if words.accept("EXCEPTION ("):
            code, _, message, _ = words.integer(), words.expect(","), words.string(), words.expect(")")
            return lambda: state.exceptions.update({name: Refusal(message, code, "P0001")})
        if words.accept("CURSOR FOR"):
            query = words.until(";")
            return lambda: state.results.update({name: state.results.get(query.upper()) or (lambda: state.run(query))})
        is_result = words.accept("RESULTSET")
        datatype = None if is_result or words.at(":=", "DEFAULT") else read_type(words)
        text = words.until(";") if words.accept(":=", "DEFAULT") else ""

        def assign() -> None:
            if is_result or name in state.results:
                result = state.run(text[1:-1]) if text else Result([], [])
                state.results[name] = lambda: result
            else:
                known = state.variables.get(name, Constant(None, types.NULL)).type
                wanted = datatype or (None if known.kind == "NULL" else known.for_column())
                state.variables[name] = state.evaluate(text or "NULL", wanted)

        return assign

    def _choice(self, word: str) -> Step:
        words, branches = self.words, list[tuple[str, Step]]()
        subject = f"({words.until('WHEN')}) = " if word == "CASE" and not words.at("WHEN") else ""
        while (word == "IF" and not branches) or words.accept("ELSEIF", "WHEN"):
            condition = f"{subject}({words.until('THEN')})"
            words.expect("THEN")
            branches.append((condition, self._steps("ELSEIF", "WHEN", "ELSE", "END")))
        otherwise = self._steps("END") if words.accept("ELSE") else _in_order([])
        words.expect(f"END {word}", "END")
        return lambda: next((body for condition, body in branches if self.state.holds(condition)), otherwise)()

    def _loop(self) -> Step:
        words, state = self.words, self.state
        word, condition, last = words.take().key, "TRUE", "FALSE"
        turns: Callable[[], Iterable[object]] = count
        if word == "FOR":
            turns = self._turns()
        elif word == "WHILE":
            condition = words.until("DO", "LOOP")
        words.accept("DO", "LOOP")
        body = self._steps("END", "UNTIL")
        if words.accept("UNTIL"):
            last = words.enclosed()
        words.expect(f"END {word}", "END LOOP")

        def loop() -> None:
            for _ in turns():
                if not state.holds(condition) or not _goes_on(body) or state.holds(last):
                    return

        return loop

    def _turns(self) -> Callable[[], Iterator[None]]:
        words, state = self.words, self.state
        name, _, first = words.identifier(), words.expect("IN"), words.until("TO", "DO")
        last = words.until("DO", "LOOP") if words.accept("TO") else None

        def numbers() -> Iterator[None]:
            low, high = (int(state.evaluate(text or "", types.INTEGER).cell or 0) for text in (first, last))
            for number in range(low, high + 1):
                state.variables[name] = Constant(str(number), types.INTEGER)
                yield None

        def rows() -> Iterator[None]:
            result = self._result(first.upper())
            for row in result.rows:
                state.records[name] = [
                    Field(label, constant(cell, t)) for (label, t), cell in zip(result.columns, row, strict=True)
                ]
                yield None

        return numbers if last else rows

    def _result(self, name: str) -> Result:
        if name not in self.state.results:
            raise bad_identifier(name)
        return self.state.results[name]()

    def _leave(self, word: str) -> Step:
        words = self.words
        table = words.enclosed().upper() if word == "RETURN" and words.accept("TABLE") else None
        text = None if words.at(";") else words.until(";")

        def leave() -> None:
            value = self.state.evaluate(text) if text else _NOTHING
            raise _Leave(
                word, self._result(table) if table else Result([(self.label, value.type.for_column())], [[value.cell]])
            )

        return leave

    def _raise(self, name: str | None) -> Step:
        def fail() -> None:
            raise (self.state.exceptions.get(name) if name else self.state.caught) or bad_identifier(name or "RAISE")

        return fail


def _goes_on(body: Step) -> bool:
    try:
        body()
    except _Leave as leave:
        if leave.word == "RETURN":
            raise
        return leave.word in ("CONTINUE", "ITERATE")
    return True
