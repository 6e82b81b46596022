from datetime import timedelta

from tests.support import run_analysis


def test_market_baskets_finds_the_meals_and_the_departments(con):
    itemsets, rules, departments, offers = run_analysis(con, "market_baskets")
    meals = [["parmesan", "passata", "pasta"], ["avocado", "lime", "tortillas"]]
    assert [itemset for itemset, *_ in itemsets] == meals
    assert [sorted(left + right) for left, right, *_ in rules] == [meals[1]] * 3 + [meals[0]] * 3
    assert [rule[:2] for rule in departments] == [(["snacks"], ["wine"]), (["wine"], ["snacks"])]
    assert [offer[:2] for offer in offers] == [("ann", "parmesan"), ("bob", "tortillas")]


def test_process_log_finds_the_wait_for_papers(con):
    variants, slowest, offices = run_analysis(con, "process_log")
    assert [count for _, count, _ in variants] == [1200, 600, 200]
    assert slowest[0][:3] == ("ask for papers", "check", 600)
    assert timedelta(days=5) < slowest[0][3] < timedelta(days=6)
    assert offices == [("north", 500), ("south", 100)]


def test_travel_plans_finds_the_hubs(con):
    [(_, _, support)], patterns = run_analysis(con, "travel_plans")
    assert support < 0.01
    assert patterns[0] == ("[S]-L+-[S]", "size", 9000, 0.9)


def test_web_navigation_finds_where_phones_give_up(con):
    [(visitors, sessions, _)], runs, conversions, exits = run_analysis(con, "web_navigation")
    assert (visitors, sessions) == (2000, 6000)
    assert runs[0][0] == ["search", "product", "cart", "shipping"]
    assert conversions == [("desktop", 1.0), ("phone", 0.2)]
    assert [device for device, page, _ in exits if page == "shipping"] == ["phone"]
