-- Which card payments look like fraud?

-- Commuters pay small sums in the morning, and firms pay large ones in the afternoon. Three
-- payments fit neither habit, though each of their values is ordinary. A ring of stolen cards also
-- makes forty nearly equal payments at night.
CREATE TABLE payments AS
WITH draws AS (
    SELECT i AS id, i % 2 AS is_firm,
        (i * 0.6180339887) % 1 AS u, (i * 0.7548776662) % 1 AS v
    FROM range(4000) t(i))
SELECT id, round(10 ** (0.5 + 2 * is_firm + u), 2) AS amount,
    round(7 + 7 * is_firm + 3 * v, 2) AS hour
FROM draws
UNION ALL VALUES (9001, 900, 8.5), (9002, 8, 15.5), (9003, 100, 12)
UNION ALL SELECT 9100 + i, 495 + i % 8 * 0.5, 3 + i // 8 * 0.01 FROM range(40) t(i);

-- Distances need features on one scale.
CREATE TABLE scaled AS
WITH logged AS (SELECT *, log(amount) AS size, hour AS time FROM payments)
FROM dmsql.normalize('logged', ['size', 'time']);

-- How many payments stand out by their amount alone? None.
SELECT count(*) FILTER (is_outlier) AS flagged FROM dmsql.outliers('scaled', 'size', 'zscore');

-- Which lie far from their neighbours, for how close those lie to each other? The three strays.
SELECT id, amount, hour, round(score, 1) AS score
FROM dmsql.outliers('scaled', ['size', 'time'], 'lof', k := 20, threshold := 3)
WHERE is_outlier ORDER BY score DESC;

-- The ring's payments are each other's neighbours, so LOF passes them. As a cluster they show.
SELECT cluster, count(*) AS payments, round(median(amount)) AS amount, round(median(hour)) AS hour
FROM dmsql.dbscan('scaled', ['size', 'time'], eps := 0.1, min_points := 10)
GROUP BY cluster ORDER BY cluster;

-- Given one payment that a customer has reported, which others are nearly the same?
WITH reported AS (FROM scaled WHERE id = 9100)
SELECT count(*) AS payments, min(id) AS first_id, max(id) AS last_id
FROM dmsql.range_query('scaled', ['size', 'time'], query_table := 'reported', radius := 0.1);
