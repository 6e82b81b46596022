-- Where does a claims process lose its time?

-- 2,000 claims. The north office sends every second one back for papers, which take five days.
CREATE OR REPLACE TABLE claim_events AS
WITH claims AS (
    SELECT claim, CASE WHEN claim % 2 = 0 THEN 'north' ELSE 'south' END AS office,
        CASE WHEN claim % 4 = 0 OR claim % 20 = 1
            THEN ['receive', 'check', 'ask for papers', 'check', 'approve', 'pay']
            WHEN claim % 10 = 3 THEN ['receive', 'check', 'reject']
            ELSE ['receive', 'check', 'approve', 'pay'] END AS path
    FROM range(2000) t(claim)),
steps AS (
    SELECT claim, office, step, path[step] AS activity,
        1 + (md5_number_lower(claim || '/' || step) % 8)::INTEGER
        + CASE WHEN path[step - 1] = 'ask for papers' THEN 120 ELSE 0 END AS hours
    FROM claims, range(1, 7) s(step)
    WHERE step <= len(path))
SELECT claim, office, activity,
    TIMESTAMP '2026-01-05' + to_hours(claim + (sum(hours) OVER so_far)::BIGINT) AS happened
FROM steps
WINDOW so_far AS (PARTITION BY claim ORDER BY step);

-- Which paths do claims take?
SELECT variant, count, support
FROM dmsql.process_variants('claim_events', 'claim', 'happened', 'activity')
ORDER BY count DESC;

-- Which hand-overs take the most time in all?
SELECT activity, next_activity, count, median_duration
FROM dmsql.process_map('claim_events', 'claim', 'happened', 'activity')
WHERE mean_duration IS NOT NULL
ORDER BY count * epoch(mean_duration) DESC
LIMIT 3;

-- Which office asks for papers?
SELECT office, count AS requests
FROM dmsql.process_map('claim_events', 'claim', 'happened', 'activity', partition_by := 'office')
WHERE next_activity = 'ask for papers'
ORDER BY requests DESC;
