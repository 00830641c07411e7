"""Take back the earlier plans that hold something which may no longer be published."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from airflow_lineage_migrate.client.session import Session
from airflow_lineage_migrate.config import Config
from airflow_lineage_migrate.errors import listing
from airflow_lineage_migrate.names import Name
from airflow_lineage_migrate.plan import store
from airflow_lineage_migrate.plan.model import PlannedObject, digest
from airflow_lineage_migrate.plan.naming import Places
from airflow_lineage_migrate.planner.compile.blockers import Unresolved
from airflow_lineage_migrate.planner.discover.policies import tables_with_policies
from airflow_lineage_migrate.planner.draft import Draft
from airflow_lineage_migrate.planner.hidden.facts import Facts

_NEW_RULE = (
    "A rule or policy that hides something is new, so every earlier plan is withdrawn. A table that they built and "
    "this plan lacks keeps its values on the target until you drop it."
)


def hiding_digests(config: Config, facts: Iterable[Facts]) -> tuple[str, ...]:
    rules: list[tuple[object, ...]] = [("exclude", str(pattern)) for pattern in config.exclude]
    for pattern, settings in config.objects.items():
        rules += [(str(pattern), "where", settings.where)] if settings.where else []
        rules += [(str(pattern), "omit")] if settings.on_policy == "omit_columns" else []
        rules += ((str(pattern), column, str(mask)) for column, mask in settings.mask.items())
    rules += ((str(each.name), policy.kind, policy.columns) for each in facts for policy in each.policies)
    return tuple(sorted({digest(*rule) for rule in rules}))


def has_a_new_rule(draft: Draft) -> bool:
    """Then every earlier plan goes: it was checked without that rule, and its tables and jobs may be gone by now."""
    before = draft.previous.hiding if draft.previous else None
    return before is not None and not set(draft.plan.hiding or ()) <= set(before)


def newly_hidden(draft: Draft) -> set[Name]:
    """The objects of which the last plan showed something that is hidden now."""
    earlier = draft.previous.objects if draft.previous else {}
    published = {name: before for name, before in earlier.items() if before.buildable}
    found = {name for name in published if draft.extracts.resolver.is_excluded(name)}
    found |= {name for name in published.keys() & draft.gone.keys() if _was_moved_to_hide_it(name, draft)}
    for name in published.keys() & draft.hidden.objects.keys():
        now, reached = draft.plan.objects.get(name), draft.hidden.objects[name]
        if (reached.marks or reached.own) and not (now and now.buildable and _hides_no_more(now, published[name])):
            found.add(name)
    return found


def _was_moved_to_hide_it(name: Name, draft: Draft) -> bool:
    """As a table is that goes to an excluded schema. Earlier plans know it only by its old name."""
    resolver = draft.extracts.resolver
    for table in (each for each in draft.gone[name] if each.names[-1] != name and not each.dropped):
        settings, reached = resolver.config.settings_for(now := table.names[-1]), draft.hidden.objects.get(now)
        if (
            resolver.is_excluded(now)
            or settings.where
            or settings.mask
            or table.policy_ddl
            or (reached and reached.own)
        ):
            return True
    return False


def may_have_held_more(draft: Draft) -> bool:
    """Whether the last plan's snapshots may hold rows from a table that today's analysis did not look at."""
    if not (draft.previous and draft.hidden.objects):
        return False
    before = draft.previous.objects
    copies = (now for now in draft.plan.objects.values() if now.name in before)
    copies = (now for now in copies if "copy" in (now.action, before[now.name].action))
    changed = (draft.sources[now.name] for now in copies if now.shared != before[now.name].shared)
    return bool(draft.plan.departed) or any(source.history and source.history.ever_read_a_table for source in changed)


def withdrawal_warnings(draft: Draft) -> tuple[str, ...]:
    if not (names := sorted(newly_hidden(draft))):
        return (_NEW_RULE,) if has_a_new_rule(draft) else ()
    warning = (
        f"More is hidden in {listing(names)} than in the last plan, so earlier plans and snapshots are withdrawn. "
        "The next run refills the target's tables."
    )
    built = {name: each.target for name, each in draft.plan.objects.items() if each.buildable}
    earlier = draft.previous.objects if draft.previous else {}
    remapped = [earlier[name].target for name in names if name in built and built[name] != earlier[name].target]
    if left := [*(name for name in names if name not in built), *remapped]:
        warning += f" No run builds {listing(left)} any more: what the target has of that stays until you drop it."
    return (_NEW_RULE, warning) if has_a_new_rule(draft) else (warning,)


def _hides_no_more(now: PlannedObject, before: PlannedObject) -> bool:
    if now.reduction and now.reduction != before.reduction:
        return False
    shown = {*before.columns} - {*before.hidden_columns}
    return shown <= {*now.columns} - {*now.hidden_columns} and now.hidden_rows <= before.hidden_rows


def withdrawal_statements(
    session: Session, draft: Draft, hidden: set[Name], places: Places, existing: set[Name]
) -> list[str]:
    """A whole plan goes, since the SQL of any of its objects can hold a value of what is now hidden."""
    if has_a_new_rule(draft):
        return store.delete_statements(places.source_table, store.plan_ids(session, places.source_table), existing)
    blocked = {
        name for name, each in draft.decisions.items() if each.blocked and not isinstance(each.blocked, Unresolved)
    }
    blocked |= {name for name, planned in draft.plan.objects.items() if name.kind and planned.blocker}
    waiting = {name for name, planned in draft.plan.objects.items() if blocked.intersection(planned.waits_on)}
    names = hidden | blocked | waiting
    config, last = places.config, draft.previous.objects if draft.previous else {}
    compared = {name for name, before in last.items() if before.buildable}
    # Nothing shows what an older plan hid of an object that the last one lacks.
    names |= {name for name, reached in draft.hidden.objects.items() if reached.marks} - compared
    if not (names or draft.hidden.objects or config.exclude or config.reduces):
        return []
    guarded = cache(lambda: tables_with_policies(session))

    def is_withdrawn(name: Name) -> bool:
        if name in names or draft.extracts.resolver.is_excluded(name):
            return True
        if name in draft.sources:
            return False
        settings = config.settings_for(name)  # It has left the plan.
        return bool(settings.where or settings.mask) or name in guarded()

    plans = store.plans_that_publish(session, places.source_table, is_withdrawn, existing)
    return store.delete_statements(places.source_table, plans, existing)
