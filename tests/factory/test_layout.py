import random
from dataclasses import replace

import networkx as nx
import pytest

from airflow_lineage_migrate.factory.layout import bystanders, shape_of
from airflow_lineage_migrate.factory.shape import stage_of
from airflow_lineage_migrate.names import Name
from tests.support.airflow import made_up_plan


def tangled_plan(seed):
    chance = random.Random(seed)
    names = [f"P.S{chance.randrange(4)}.T{number}" for number in range(30)]
    return made_up_plan({name: chance.sample(names[:n], min(n, chance.randrange(3))) for n, name in enumerate(names)})


def stages(plan):
    return {str(node.name): node.stage for node in shape_of(plan).nodes}


def test_a_schema_stays_whole_unless_it_is_in_a_ring():
    plan = made_up_plan({"P.B.T": [], "P.A.T": ["P.B.T"], "P.A.U": [], "P.C.T": ["P.A.T", "P.B.T"]})
    assert set(stages(plan).values()) == {1}


def test_schemas_that_feed_each_other_are_cut_no_more_than_needed():
    plan = made_up_plan({"P.A.T": [], "P.B.T": ["P.A.T"], "P.A.U": ["P.B.T"], "P.A.V": ["P.A.T"], "P.B.U": []})
    assert stages(plan) == {"P.A.T": 1, "P.A.V": 1, "P.B.T": 1, "P.B.U": 1, "P.A.U": 2}


@pytest.mark.parametrize("seed", range(20))
def test_stages_never_form_a_cycle(seed):
    nodes = shape_of(tangled_plan(seed)).nodes
    edges = [(stage_of(nodes[need]), stage_of(node)) for node in nodes for need in node.needs]
    assert nx.is_directed_acyclic_graph(nx.DiGraph([(one, other) for one, other in edges if one != other]))


def test_the_graph_id_follows_the_graph_and_not_the_plan():
    plan = made_up_plan({"P.A.T": [], "P.A.U": [], "P.B.T": ["P.A.T"]})
    reordered = replace(made_up_plan({"P.A.U": [], "P.A.T": [], "P.B.T": ["P.A.T"]}), plan_id="plan-2")
    rewired = made_up_plan({"P.A.T": [], "P.A.U": [], "P.B.T": ["P.A.U"]})
    assert shape_of(plan).graph_id == shape_of(reordered).graph_id != shape_of(rewired).graph_id


@pytest.mark.parametrize("seed", range(20))
def test_skipping_bystanders_keeps_every_path_between_chosen_objects(seed):
    plan = tangled_plan(seed)
    chosen = set(random.Random(seed).sample(sorted(plan.objects), 8))
    started = plan.graph.subgraph(plan.objects.keys() - bystanders(plan, chosen))
    for name in chosen:
        assert nx.descendants(started, name) & chosen == nx.descendants(plan.graph, name) & chosen


def test_only_objects_between_chosen_ones_start():
    plan = made_up_plan({f"P.A.T{n}": [f"P.A.T{n - 1}"] if n else [] for n in range(5)})
    chosen = {Name("P", "A", "T1"), Name("P", "A", "T3")}
    assert {name.name for name in bystanders(plan, chosen)} == {"T0", "T4"}
