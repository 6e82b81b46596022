-- Untuned inputs of getvariable('n') rows: text and UUID ids, skew, duplicates, shuffled rows and
-- wide tables. `part` splits each into as many as 10,000 groups.
CREATE TEMP MACRO n() AS getvariable('n');
CREATE TEMP MACRO parts() AS least(10000, n() // 100);
CREATE TEMP MACRO noise(i, salt) AS hash(i || salt) % 1000000 / 1000000;
CREATE TEMP MACRO skewed(i, salt, size) AS floor(pow(size + 1, noise(i, salt)))::INTEGER;
CREATE TEMP MACRO uuid_of(i) AS md5(i::VARCHAR)::UUID;

CREATE TABLE people AS
SELECT
    uuid_of(i) AS id, i % parts() AS part,
    -- A tenth of the rows repeat another's place.
    [noise(twin, axis) + noise(twin, axis || '2') + 3 * (hash(kind || axis) % 4)
        FOR axis IN ['x', 'y', 'z']] AS place,
    place[1] AS x, place[2] AS y, place[3] AS z,
    'region ' || town % 5 AS region, 'state ' || town % 50 AS state, 'town ' || town AS city,
    'segment ' || kind AS segment, 'channel ' || (kind + skewed(i, 'c', 3)) % 7 AS channel,
    17 + skewed(i, 'age', 70) AS age, DATE '2020-01-01' + (hash(i) % 2000)::INTEGER AS day,
    CASE WHEN i % 19 > 0 THEN (exp(8 * noise(i, 'amount')) + 9 * age)::DECIMAL(12, 2) END AS amount,
    CASE WHEN age + 30 * noise(i, 'label') > 50 OR kind = 3 THEN 'yes' ELSE 'no' END AS label,
    md5('a' || i) AS note_1, md5('b' || i) AS note_2, {'first': i, 'second': -i} AS note_3
FROM (
    SELECT i, i - (i % 10 = 9)::INTEGER AS twin, skewed(twin, 'kind', 8) AS kind,
        skewed(i, 'town', 2000) AS town
    FROM range(n()) t(i));
CREATE TABLE probes AS FROM people LIMIT n() // 10;

CREATE TABLE lines AS
SELECT uuid_of(i // 8) AS basket, i // 8 % parts() AS part,
    'product ' || skewed(i, 'item', 5000) AS item, 'step ' || skewed(i, 'step', 6) AS activity,
    TIMESTAMP '2024-01-01' + to_minutes(i * 11 + (hash(i) % 11)::BIGINT) AS time
FROM range(n()) t(i) ORDER BY hash(i);

CREATE TABLE documents AS
SELECT 'https://site' || i % 97 || '.example/' || i AS id,
    array_to_string(
        ['word' || skewed(i * 40 + w, 'w', 50000) FOR w IN range(2 + skewed(i, 'size', 38))], ' '
    ) AS body,
    '<title>Page</title><p>' || body || '<a href="/' || i // 2 || '">up</a>' AS html
FROM range(n()) t(i);
CREATE TABLE questions AS FROM documents LIMIT 100;

CREATE TABLE links AS
SELECT i % parts() AS part,
    'https://site' || s % 97 || '.example/' || s AS src,
    'https://site' || d % 97 || '.example/' || d AS dst
FROM (SELECT i, hash(i) % (n() // 5) AS s, skewed(i, 'to', n() // 5) AS d FROM range(n()) t(i));

CREATE TABLE readings AS
SELECT i // (n() // parts()) AS part, 'meter ' || i // 100 AS meter,
    TIMESTAMP '2000-01-01' + to_hours(i) AS time,
    1e6 + 5 * sin(i * pi() / 12) + 9 * sin(i / 313) + 3 * noise(i, 'v') AS value,
    'state ' || CASE WHEN i % 6 < 2 THEN i % 6 ELSE skewed(i, 's', 30) END AS state
FROM range(n()) t(i) ORDER BY hash(i);
CREATE TABLE shape AS FROM readings WHERE meter = 'meter 3';

CREATE TABLE pixels AS
SELECT i % 700 AS x, i // 700 AS y, i // (n() // parts()) AS part,
    (120 + 90 * sin(x / 40) * cos(y / 55) + 30 * noise(i, 'r'))::INTEGER AS red,
    CASE WHEN i % 101 > 0 THEN (red * 0.6 + 60 * noise(i, 'g'))::INTEGER END AS green
FROM range(n()) t(i) ORDER BY hash(i);

CREATE TABLE places AS
SELECT id, region, state, segment, amount, format('POINT({} {})', x, y)::GEOMETRY AS geometry
FROM people;
CREATE TABLE rivers AS
SELECT format('LINESTRING({0} {1}, {1} {2})', x, y, z)::GEOMETRY AS geometry FROM people LIMIT 20;

CREATE TABLE results AS
SELECT 'query ' || i // 100 AS query_id, uuid_of(i) AS id, i % 100 + 1 AS rank, -rank AS score
FROM range(n()) t(i);
CREATE TABLE judgments AS SELECT query_id, id, 1 AS relevance FROM results WHERE hash(id) % 9 = 0;
