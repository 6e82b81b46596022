-- What do air travel plans have in common, when hardly two are alike?

CREATE OR REPLACE TABLE airports AS
SELECT CASE WHEN i < 12 THEN 'L' ELSE 'S' END AS size, 'A' || i AS airport FROM range(300) t(i);

-- 10,000 trips. Most pass through up to three large airports; one in ten is a direct local hop.
CREATE OR REPLACE TABLE stops AS
WITH trips AS (
    SELECT trip, CASE WHEN trip % 10 = 0 THEN 'SS' ELSE
        repeat('S', (md5_number_lower(trip || 'from') % 4 > 0)::INTEGER)
        || repeat('L', 1 + (md5_number_lower(trip || 'hubs') % 3)::INTEGER)
        || repeat('S', (md5_number_lower(trip || 'to') % 4 > 0)::INTEGER) END AS sizes
    FROM range(10000) t(trip))
SELECT trip, stop, 'A' || CASE sizes[stop]
    WHEN 'L' THEN (md5_number_lower(trip || 'hub') % 12 + stop) % 12
    ELSE 12 + md5_number_lower(trip || '/' || stop) % 288 END AS airport
FROM trips, range(1, 6) s(stop)
WHERE stop <= length(sizes);

-- How common is the most common route of three or more airports?
SELECT variant AS route, count, support
FROM dmsql.process_variants('stops', 'trip', 'stop', 'airport')
WHERE len(variant) >= 3
ORDER BY count DESC, route
LIMIT 1;

-- Which patterns appear once airports are generalised to their size?
FROM dmsql.plan_patterns('stops', 'trip', 'stop', 'airport', 'airports', min_support := 0.3)
ORDER BY count DESC, pattern;
