"""The two accounts and all that they share: the store, the sessions and the one lock."""

from __future__ import annotations

import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from . import python_functions
from .catalog import ADMIN, INFORMATION_SCHEMA, Entity, Sequence, Stage
from .clock import now
from .errors import Refusal, cancelled
from .faults import Faults
from .lineage import Lineage
from .options import Options
from .results import Result
from .sessions import PARAMETERS, Query, Session
from .storage import Store

ORGANIZATION = "SANDBOX"
REGION = "AWS_US_WEST_2"
LOCATORS = {"IMCUST": "SB10001", "IMSDLC": "SB10002"}
USER = "DEMO"
WAREHOUSE = "COMPUTE_WH"
_KEPT_RESULT_ROWS = 1_000_000
_ROLE_PARENTS = {"SYSADMIN": ADMIN, "SECURITYADMIN": ADMIN, "USERADMIN": "SECURITYADMIN"}
_ACCOUNT_GRANTS = [
    ("VIEW LINEAGE", "PUBLIC"),
    ("CREATE DATABASE", "SYSADMIN"),
    ("CREATE WAREHOUSE", "SYSADMIN"),
    ("MANAGE GRANTS", "SECURITYADMIN"),
    ("CREATE ROLE", "USERADMIN"),
    ("CREATE USER", "USERADMIN"),
]
_SNOWFLAKE_ROLES = ("OBJECT_VIEWER", "USAGE_VIEWER", "GOVERNANCE_VIEWER", "SECURITY_VIEWER")


@dataclass(eq=False, repr=False)
class Account(Entity):
    """A role is granted as USAGE on it, to another role or to `USER name`."""

    lineage: Lineage = field(default_factory=Lineage)
    history: list[Query] = field(default_factory=list)  # In order of ending.
    accesses: list[dict[str, Any]] = field(default_factory=list)
    sessions: list[Session] = field(default_factory=list)
    everything: list[Entity] = field(default_factory=list)  # Dropped objects too.
    journals: dict[str, tuple[str, int]] = field(default_factory=dict)  # A history's DuckDB table, and its length.
    stages: dict[object, Stage] = field(default_factory=dict)  # Those of users and tables.

    @property
    def identifier(self) -> str:
        return f"{ORGANIZATION}.{self.name}"

    @property
    def locator(self) -> str:
        return LOCATORS[self.name]

    def settings_for(self, user: str = "") -> dict[str, Any]:
        """The session parameters as the account sets them, and then the user."""
        holders = filter(None, (self, self.child("USER", user)))
        return PARAMETERS | {key: value for h in holders for key, value in h.properties.items() if key in PARAMETERS}

    def roles_of(self, grantee: str) -> frozenset[str]:
        """The grantee, PUBLIC, and every role that they inherit."""
        roles = {role.name: role for role in self.members("ROLE")}
        if system := self.child("DATABASE", "SNOWFLAKE"):
            roles |= {role.full_name: role for role in system.members("DATABASE ROLE")}
        held, pending = {grantee, "PUBLIC"}, [grantee, "PUBLIC"]
        while pending:
            holder = ("USAGE", pending.pop())
            pending += [name for name, role in roles.items() if holder in role.grants and name not in held]
            held.update(pending)
        return frozenset(held)


def _new_account(name: str, password: str) -> Account:
    account = Account("ACCOUNT", name, grants=dict.fromkeys(_ACCOUNT_GRANTS, now()))
    account.attach(Entity("ROLE", "PUBLIC"))
    account.attach(Entity("ROLE", ADMIN, grants={("USAGE", f"USER {USER}"): now()}))
    for role, parent in _ROLE_PARENTS.items():
        account.attach(Entity("ROLE", role, grants={("USAGE", parent): now()}))
    account.attach(Entity("USER", USER, properties={"PASSWORD": password, "DEFAULT_ROLE": ADMIN}))
    account.attach(Entity("WAREHOUSE", WAREHOUSE, owner="SYSADMIN"))
    public = ("USAGE", "PUBLIC")
    system = account.attach(Entity("DATABASE", "SNOWFLAKE", owner="", grants={public: now()}))
    for schema in ("ACCOUNT_USAGE", "CORE", INFORMATION_SCHEMA):
        system.attach(Entity("SCHEMA", schema, owner="", grants={public: now()}))
    for role in _SNOWFLAKE_ROLES:
        system.attach(Entity("DATABASE ROLE", role, owner=""))
    return account


class Organization:
    """Statements run under `lock`, and let go of it only to wait or while DuckDB computes."""

    def __init__(self, options: Options, password: str) -> None:
        self.options = options
        self.lock = threading.Condition(threading.Lock())
        self.store = Store(self._call_python)
        self.accounts = {name: _new_account(name, password) for name in LOCATORS}
        self.faults = Faults()
        self.running: dict[str, Query] = {}
        self.sequences: WeakValueDictionary[str, Sequence] = WeakValueDictionary()
        self.results: OrderedDict[str, tuple[Query, Result | None]] = OrderedDict()
        self._kept_rows = 0
        self._sequence_lock = threading.Lock()

    def account(self, name: tuple[str, ...]) -> Account | None:
        """By `ORGANIZATION.NAME` or by locator."""
        return next((a for a in self.accounts.values() if name in ((ORGANIZATION, a.name), (a.locator,))), None)

    def keep(self, query: Query, result: Result | None) -> None:
        self.results[query.id] = query, result
        self._kept_rows += _weight(result)
        while self._kept_rows > _KEPT_RESULT_ROWS and len(self.results) > 1:
            self._kept_rows -= _weight(self.results.popitem(last=False)[1][1])

    def end_transaction(self, session: Session, *, commit: bool) -> None:
        if transaction := session.transaction:
            session.transaction = session.suspended.pop() if session.suspended else None
            session.last_transaction = transaction.id
            (self.store.commit if commit else self.store.roll_back)(transaction)
            self.lock.notify_all()

    def cancel(self, queries: list[Query], reason: Refusal | None = None) -> None:
        for query in self.running.values():
            if query in queries or query.root in queries:
                query.cancel(reason or cancelled())
        self.lock.notify_all()

    def queries_of(self, session: Session) -> list[Query]:
        return [query for query in self.running.values() if query.session is session]

    def end_session(self, session: Session) -> None:
        """Roll back and drop the temporary objects. A session with a running statement ends when that does."""
        session.ended = True
        if running := self.queries_of(session):
            self.cancel(running)
            return
        while session.transaction:
            self.end_transaction(session, commit=False)
        for entity in session.temporary.values():
            entity.dropped = now()
        session.temporary.clear()

    def _call_python(self, name: str, arguments: list[str | None]) -> str | None:
        if name != "next_value":
            return python_functions.call_from_engine(name, arguments)
        with self._sequence_lock:
            sequence = self.sequences[arguments[0] or ""]
            sequence.next_value += sequence.increment
            return str(sequence.next_value - sequence.increment)


def _weight(result: Result | None) -> int:
    return 20 + (len(result.rows) if result else 0)
