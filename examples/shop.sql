-- Which products sell together? A shop whose views a BI tool can chart.
--   dmsql run examples/shop.sql --db shop.duckdb
--   dmsql serve shop.duckdb --port 5433

CREATE TABLE order_lines AS
SELECT order_id, DATE '2026-01-01' + (order_id % 90)::INTEGER AS day, unnest(products) AS product
FROM range(900) orders(order_id)
JOIN (VALUES
    (0, ['bread', 'butter']), (1, ['bread', 'butter', 'jam']), (2, ['bread']),
    (3, ['tea', 'milk']), (4, ['milk'])
) baskets(kind, products) ON kind = order_id % 5;

-- A view mines the present rows each time it is read. Text suits a chart better than a list.
CREATE VIEW monthly_rules AS
WITH lines AS (SELECT *, date_trunc('month', day)::DATE AS month FROM order_lines)
SELECT month, array_to_string(antecedent, ' + ') || ' → ' || consequent[1] AS rule,
    support, confidence, lift
FROM dmsql.association_rules('lines', 'order_id', 'product',
    min_support := 0.1, min_confidence := 0.9, max_length := 2, partition_by := 'month');

-- The rules that held in January.
SELECT rule, round(lift, 2) AS lift FROM monthly_rules WHERE month = '2026-01-01' ORDER BY rule;
