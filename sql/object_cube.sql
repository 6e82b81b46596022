-- Which members of a club leave? Each is a nested object, with an address, hobbies and visits.

-- Those who leave came seldom, and most have only indoor hobbies.
CREATE TABLE pastimes AS
FROM (VALUES
    ('tennis', 'sport'), ('rowing', 'sport'), ('hiking', 'nature'), ('fishing', 'nature'),
    ('chess', 'games'), ('bridge', 'games'), ('violin', 'music'), ('choir', 'music'),
    ('sport', 'outdoor'), ('nature', 'outdoor'), ('games', 'indoor'), ('music', 'indoor')
) t(child, parent);

CREATE TEMP MACRO draw(i, topic, n) AS (md5_number_lower(topic || i) % n)::INTEGER;

CREATE TABLE members AS
SELECT i AS id, i % 5 = 0 AS has_left,
    {'region': ['north', 'south'][1 + draw(i, 'region', 2)], 'town': 'town ' || draw(i, 'town', 30)} AS address,
    list_distinct([
        ['chess', 'bridge', 'violin', 'choir', 'tennis', 'rowing', 'hiking', 'fishing'][
            1 + draw(i, 'hobby ' || n, if(has_left AND draw(i, 'lean', 10) < 8, 4, 8))]
        FOR n IN range(3)]) AS hobbies,
    [{'day': DATE '2025-01-01' + draw(i, 'day ' || n, 365), 'spent': 5 + draw(i, 'spent ' || n, 40)}
        FOR n IN range(if(has_left, 1 + draw(i, 'visits', 12), 6 + draw(i, 'visits', 24)))] AS visits
FROM range(2000) t(i);

-- Generalise each object: a struct to its fields, a set to the set of its elements' top
-- concepts, and a list to its length and total.
CREATE TABLE objects AS
SELECT id, has_left, address.region, address.town, len(visits) AS visit_count,
    list_sum([visit.spent FOR visit IN visits]) AS spent,
    (SELECT list(DISTINCT top.parent ORDER BY top.parent)
     FROM pastimes own JOIN pastimes top ON top.child = own.parent
     WHERE own.child IN members.hobbies) AS interests
FROM members;

-- Contrast the classes. Few visits and only indoor hobbies mark those who left.
SELECT interests, visit_count, count, round(t_weight, 2) AS t_weight, round(d_weight, 2) AS d_weight
FROM dmsql.aoi('objects', [['region', 'town'], ['interests'], ['visit_count']],
    relation_threshold := 9, contrast := 'has_left')
WHERE has_left ORDER BY count DESC, interests, visit_count;

-- An object cube: the generalised set is a dimension like any other, and the region changes nothing.
FROM dmsql.cube('objects', ['interests', 'region'],
    ['count(*) AS members', 'round(avg(has_left::INTEGER), 2) AS share_left', 'sum(spent) AS spent'])
ORDER BY grouping_id DESC, interests, region;

-- A set can also be opened. A member then counts under each hobby, but only once in the total.
WITH pursuits AS (
    SELECT id, has_left, parent AS kind, child AS hobby
    FROM members JOIN pastimes ON child IN hobbies)
FROM dmsql.rollup('pursuits', ['kind', 'hobby'],
    ['count(DISTINCT id) AS members', 'count(DISTINCT id) FILTER (has_left) AS have_left'])
ORDER BY kind NULLS LAST, hobby NULLS LAST;
