import pytest

from tests.support import run_analysis


def test_tickets_are_routed_by_the_planted_words(con):
    rules, accuracies, inbox = run_analysis(con, "document_classification")
    stems = {
        "billing": ("invoic", "refund", "charg", "payment"),
        "delivery": ("parcel", "courier", "track", "delay"),
        "accounts": ("password", "login", "lock", "usernam"),
    }
    assert all(any(stem in rule for stem in stems[team]) for rule, team, _, _ in rules)
    assert min(accuracy for _, accuracy in accuracies) > 0.9
    assert [team for _, team, _ in inbox[:2]] == ["billing", "delivery"]
    assert [probability > 0.9 for *_, probability in inbox] == [True, True, False]


def test_districts_are_classified_by_the_river_and_the_motorway(con):
    pytest.importorskip("shapely")
    nodes, scores = run_analysis(con, "spatial_classification")
    assert [node[2] for node in nodes if " has " in node[2]] == [
        "surroundings has close_to river",
        "surroundings has close_to motorway",
    ]
    assert nodes[3][2:4] == ("surroundings lacks close_to motorway", "expensive")
    assert dict(scores)["accuracy"] > 0.9
