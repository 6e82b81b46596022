-- How do visitors move through a shop's site, and where do they give up?

-- 2,000 visitors come on three days each. Half of the visits browse, and the rest fill a cart.
-- Of those, most on a phone leave at the shipping form. Some visits stray to the blog on the way.
CREATE OR REPLACE TABLE clicks AS
WITH visits AS (
    SELECT visitor, day, CASE WHEN visitor % 2 = 0 THEN 'phone' ELSE 'desktop' END AS device,
        md5_number_lower(visitor || '/' || day) % 100 AS draw
    FROM range(2000) v(visitor), range(3) d(day)),
paths AS (
    SELECT *, ['home'] || CASE WHEN draw % 5 = 0 THEN ['blog'] ELSE [] END || CASE
        WHEN draw < 50 THEN ['search', 'product', 'search']
        WHEN draw < 90 AND device = 'phone' THEN ['search', 'product', 'cart', 'shipping']
        ELSE ['search', 'product', 'cart', 'shipping', 'paid'] END AS path
    FROM visits)
SELECT visitor, device, page,
    TIMESTAMP '2026-03-02 08:00' + to_days(day::INTEGER) + to_seconds(20 * visitor + 45 * click)
        AS seen
FROM paths, unnest(path) WITH ORDINALITY c(page, click);

CREATE OR REPLACE TABLE visits AS
FROM dmsql.sessions('clicks', 'visitor', 'seen', gap := INTERVAL 30 MINUTE);

-- How many sessions does a pause of half an hour cut the clicks into?
SELECT count(DISTINCT visitor) AS visitors, count(DISTINCT session) AS sessions, count(*) AS clicks
FROM visits;

-- Which runs of four pages, click after click, do a quarter of the sessions follow?
SELECT flatten(pattern) AS pages, count, round(support, 2) AS support
FROM dmsql.sequential_patterns('visits', 'session', 'step', 'page', 0.25,
    max_steps := 1, max_length := 4)
WHERE len(pattern) = 4
ORDER BY count DESC, pages;

-- On each device, how many of the sessions that reach the cart go on to pay?
SELECT device,
    round(max(count) FILTER (pattern = [['cart'], ['paid']])
        / max(count) FILTER (pattern = [['cart']]), 2) AS conversion
FROM dmsql.sequential_patterns('visits', 'session', 'step', 'page', 0.05,
    max_length := 2, partition_by := 'device')
GROUP BY device
ORDER BY device;

-- On which page do sessions end?
SELECT device, activity AS last_page, count
FROM dmsql.process_map('visits', 'session', 'step', 'page', partition_by := 'device')
WHERE next_activity IS NULL
ORDER BY device, count DESC;
