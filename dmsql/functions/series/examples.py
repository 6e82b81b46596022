"""The tables of this area's examples."""

SALES = {
    "sales": """
        SELECT (DATE '2022-01-01' + to_months(3 * i))::DATE AS quarter, amount
        FROM (SELECT unnest([13, 11, 10, 16, 17, 15, 15, 20, 22, 19, 18, 24]) AS amount,
                     unnest(range(12)) AS i)"""
}
SALES_ARGUMENTS = {"source": "sales", "time": "quarter", "value": "amount"}

SENSOR = {
    "sensor": """
        SELECT i AS tick, round(10 * sin(i * pi() / 6) + i * i % 17 / 4, 1) AS reading
        FROM range(120) t(i)"""
}
SENSOR_ARGUMENTS = {"source": "sensor", "time": "tick", "value": "reading"}

RUNS = {
    "runs": """
        SELECT run, second, round(sin(second * run / 4), 2) AS speed
        FROM range(1, 5) r(run), range(6) t(second)"""
}
RUNS_ARGUMENTS = {"source": "runs", "series": "run", "time": "second", "value": "speed"}
