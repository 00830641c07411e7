"""Edit the CREATE of a procedure, task or similar object so that it runs on the target."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name, Parts, identifier, spell
from airflow_lineage_migrate.plan.model import Step
from airflow_lineage_migrate.planner.also.exposure import refuse_secrets
from airflow_lineage_migrate.planner.also.naming import Meant, Naming, renaming
from airflow_lineage_migrate.planner.compile.context import Rewritten
from airflow_lineage_migrate.sql.creates import FOLLOWS, GRAPH_CLAUSES, ROUTINES, Create, read_create
from airflow_lineage_migrate.sql.edit import Edit, apply_edits
from airflow_lineage_migrate.sql.mentions import COMPUTED, Mention, Mentions, find_mentions, guess_mentions
from airflow_lineage_migrate.sql.tokens import string_value

_OF_THE_SOURCE_ACCOUNT = ("ERROR_INTEGRATION", "SUCCESS_INTEGRATION", "EXECUTE AS USER", "WITH CONTACT")
_WARNINGS = {
    "IMPORTS": "It imports files, and stages arrive without theirs. Put them on the target, or its build fails.",
    "EXTERNAL_ACCESS_INTEGRATIONS": "It needs its integrations and secrets on the target, or its build fails.",
    "URL": "It arrives without credentials or an integration. Set them on the target to reach its files.",
}


@dataclass
class Rewriting:
    """One definition on its way. Raises SqlError or Blocked."""

    naming: Naming
    name: Name
    create: Create
    required: list[Name] = field(default_factory=list)  # it cannot be created without these
    named: list[Meant] = field(default_factory=list)  # in its code
    warnings: list[str] = field(default_factory=list)
    has_unresolved_tables: bool = False  # by a bare name, as a caller's temporary table is

    @classmethod
    def of(cls, naming: Naming, name: Name, text: str) -> Rewriting:
        return cls(naming, name, read_create(text))

    @property
    def code(self) -> str:
        written = self.create.written(self.create.body) if self.create.body else ""
        return string_value(written) if written and self.create.kind in ROUTINES else written

    def run(self) -> Rewritten:
        create = self.create
        refuse_secrets(self.code)
        edits = [Edit(*create.name_span, self._target(self.name).sql, "name"), *self._clauses(), *self._body()]
        self.warnings += [text for key, text in _WARNINGS.items() if create.find(key)]
        step = Step(apply_edits(create.text, dict.fromkeys(edits)), "definition")
        return Rewritten(step, create.text, tuple(dict.fromkeys(edit.reason for edit in edits)))

    def _target(self, name: Name) -> Name:
        return self.naming.target(name) or name

    def _clauses(self) -> Iterator[Edit]:
        create, config = self.create, self.naming.resolver.config
        yield from (clause.removal("tag") for clause in create.find("TAG", "WITH TAG"))
        for clause in create.find(*_OF_THE_SOURCE_ACCOUNT):
            self.warnings.append(f"It arrives without its {clause.key}, which belongs to the source account.")
            yield clause.removal(clause.key.lower())
        for clause in create.find("WAREHOUSE"):
            if warehouse := config.settings_for(self.name).warehouse or config.target.warehouse:
                yield Edit(*clause.value, identifier(warehouse), "warehouse")
            else:
                own = create.written(clause.value)
                self.warnings.append(
                    f"It runs on warehouse {own}. If the target has none of that name, set target.warehouse."
                )
        for parts, span in create.names(*GRAPH_CLAUSES, *FOLLOWS):
            self.required.append(Name(*(*self.name[:2], *parts)[-3:]) if parts[1:] else Name(*self.name[:2], *parts))
            self.required[-1] = self.required[-1].of_kind("task" if create.kind == "task" else "")
            yield Edit(*span, self._target(self.required[-1]).sql, "name")
        for clause in create.find("WHEN", "IMPORTS", "TARGET_PATH", "FILE_FORMAT"):
            yield from self._names(find_mentions(create.text, clause.value))

    def _body(self) -> Iterator[Edit]:
        create = self.create
        if create.body and create.language == "SQL":
            yield from self._names(find_mentions(create.text, create.body, quoted=create.kind in ROUTINES))
        elif create.body:
            guessed = guess_mentions(self.code) if create.kind == "procedure" else ()
            self.named += filter(None, (self.naming.meaning(mention, self.name) for mention in guessed))
            moved = [str(each.name.bare) for each in self.named if each.exists and self._is_lost(each)]
            if found := self._databases_in(self.code, r"(?<![\w$]){}(?![\w$])") or moved:
                self.warnings.append(
                    f"Its {create.language.capitalize()} code moves as it is, and mentions {listing(found)}. "
                    "Names in it are not mapped: check that it finds the target's objects."
                )

    def _names(self, mentions: Mentions) -> Iterator[Edit]:
        naming, home, unmapped = self.naming, self._target(self.name)[:2], []
        renamed: dict[str, Parts] = {}
        for mention in mentions.names:
            target: Parts | None
            if source := naming.container(mention, self.name):
                target = naming.container_target(source)
            elif meant := naming.meaning(mention, self.name):
                self.named.append(meant)
                mention, source, moved = meant.mention, meant.name.bare, naming.target(meant.name)
                target = moved and moved.bare
                renamed |= {source[2]: target[2:]} if target and not meant.name.kind else {}
            else:
                self.has_unresolved_tables |= mention.role in ("read", "write")
                continue
            if target:
                yield from renaming(mention, target, home)
            elif source[0] != "SNOWFLAKE":
                unmapped.append(spell(*(part.replace(COMPUTED, "*") for part in source)))
        yield from (edit for mention in mentions.names for edit in _qualifier(mention, renamed))
        if unmapped:
            self.warnings.append(f"It names {listing(dict.fromkeys(unmapped))}, outside the map. That stays as it is.")
        if found := self._databases_in("\n".join(mentions.data), r'(?<![\w$]){0}"?\.(?!\s+\w)|^{0}$'):
            self.warnings.append(
                f"A string in it mentions {listing(found)}. It is not seen to be run as SQL, so it stays as it is."
            )

    def _is_lost(self, meant: Meant) -> bool:
        """Whether the name as it is written misses the object on the target."""
        target, home = self._target(meant.name).bare, self._target(self.name)
        return target not in (Name(*(*home[:2][: 3 - len(meant.mention.parts)], *meant.mention.parts)), meant.name.bare)

    def _databases_in(self, text: str, pattern: str) -> list[str]:
        """The mapped databases that the text mentions, and in which something gets another name."""
        rules = self.naming.resolver.config.names.rules
        renamed = dict.fromkeys(source[0] for source, target in rules.items() if source != target)
        flags = re.IGNORECASE | re.MULTILINE
        return [spell(name) for name in renamed if re.search(pattern.format(re.escape(name)), text, flags)]


def _qualifier(mention: Mention, renamed: dict[str, Parts]) -> Iterator[Edit]:
    """The `orders` of `orders.id` follows its table's new name."""
    if not mention.role and len(mention.parts) == 2 and mention.parts[0] in renamed:
        yield from mention.first(1).rename(renamed[mention.parts[0]])
