import re

from tests.support import ROOT, rows, run_analysis


def fallen(cells):
    """The members whose sales fell by more than 5%, in rows of member, year and sales."""
    sales = {(member, year): amount for member, year, amount in cells}
    return {member for member, _ in sales if sales[member, 2025] < 0.95 * sales[member, 2024]}


def test_the_olap_session_traces_the_fall_to_missing_stock(con):
    regions, cities, products, dice, pivot, across, through = run_analysis(con, "olap_session")
    assert [fallen(cells) for cells in (regions, cities, products)] == [
        {"Europe"},
        {"Lyon"},
        {"laptop"},
    ]
    assert [(city, product) for city, product, sales in dice if sales < 100_000] == [
        ("Lyon", "laptop")
    ]
    (_, *before), (_, *after) = pivot
    assert [now < then / 2 for then, now in zip(before, after, strict=True)] == [0, 0, 1, 1]
    assert [days_sold_out for *_, days_sold_out in across] == [89, 89, 0, 0]
    assert {day.day for day, *_ in through} == {1}
    assert sum(sales for *_, sales in through) == across[0][3]


def test_graduates_are_older_and_lean_to_science(con):
    plan, graduates, faculties = run_analysis(con, "class_contrast")
    assert [row[2] for row in plan] == ["ANY", "faculty", "ranges of 5", "ANY"]
    assert {(major, age, d_weight) for major, age, *_, d_weight in graduates[:2]} == {
        ("science", "[25, 30)", 1),
        ("science", "[30, 35)", 1),
    }
    assert [name for name, graduate, other in faculties if graduate > 2 * other] == ["science"]


def test_members_who_leave_come_seldom_and_stay_indoors(con):
    leavers, cube, hobbies = run_analysis(con, "object_cube")
    interests, visits, _, t_weight, d_weight = leavers[0]
    assert (interests, visits) == ("[indoor]", "[0, 10)")
    assert t_weight > 0.5
    assert d_weight > 0.8
    assert all((row[0] == ["indoor"]) == (row[3] > 0.5) for row in cube)
    assert hobbies[-1] == (None, None, 2000, 400, 3)
    assert sum(members for _, hobby, members, *_ in hobbies if hobby) > 2000


def test_the_manuals_pivot_and_drills_equal_plain_sql(con):
    page = (ROOT / "docs" / "cubes.md").read_text("utf-8")
    results = {}
    for lead, block in re.findall(
        r"(?:^\*\*([\w ]+)\*\*.*?)?^```sql\n(.*?)^```", page, re.M | re.S
    ):
        results[lead] = rows(con, block)
    pivot = "SELECT item, sum(amount) FILTER (year = 2024), sum(amount) FILTER (year = 2025)"
    assert results["Pivot"] == rows(con, f"{pivot} FROM sales GROUP BY item ORDER BY item")
    across = "SELECT country, sum(amount), sum(amount) FILTER (order_id % 7 = 0)"
    assert results["Drill across"] == rows(con, f"{across} FROM sales GROUP BY ALL ORDER BY ALL")
    through = """
        SELECT order_id, amount
        FROM (SELECT *, sum(amount) OVER (PARTITION BY country, item) AS total FROM sales)
        QUALIFY total = max(total) OVER () ORDER BY order_id"""
    assert results["Drill through"] == rows(con, through)
