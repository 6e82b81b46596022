-- What in a district's surroundings makes it expensive?

CREATE TABLE rivers AS SELECT 'LINESTRING (0 5.5, 30 20.5)' AS shape;
CREATE TABLE motorways AS
FROM (VALUES ('LINESTRING (8.5 0, 8.5 30)'), ('LINESTRING (21.5 0, 21.5 30)')) t(shape);
CREATE TABLE forests AS SELECT 'POLYGON ((2.5 20.5, 14.5 20.5, 14.5 28.5, 2.5 28.5, 2.5 20.5))' AS shape;

-- Square districts. Those along the river are expensive, unless a motorway runs through or beside
-- them. Forests make no difference, and one district in 25 goes against the pattern.
CREATE TABLE districts AS
SELECT x * 30 + y AS id,
    format('POLYGON (({0} {1}, {2} {1}, {2} {3}, {0} {3}, {0} {1}))', x, y, x + 1, y + 1) AS shape,
    CASE WHEN (abs(y - 5.25 - x / 2) < 2.4 AND abs(x - 8) > 1 AND abs(x - 21) > 1) <> (hash(x, y) % 25 = 0)
        THEN 'expensive' ELSE 'ordinary' END AS prices
FROM range(30) a(x), range(30) b(y);

-- Each district is described by the set of its spatial predicates, such as 'close_to river'.
CREATE TABLE described AS
SELECT id, prices, list(relation || ' ' || layer ORDER BY layer, relation) FILTER (layer IS NOT NULL) AS surroundings
FROM districts
LEFT JOIN dmsql.spatial_predicates('districts', 'id', 'shape',
    {river: 'rivers', motorway: 'motorways', forest: 'forests'}, distance := 1.4) USING (id)
GROUP BY id, prices;

CREATE VIEW surveyed AS FROM described WHERE id % 7 > 1;
CREATE VIEW held_back AS FROM described WHERE id % 7 <= 1;
CREATE TABLE model AS FROM dmsql.train('surveyed', 'surroundings', 'prices');

-- The tree asks about the river and then the motorway, and ignores the forest.
SELECT id, parent, description, target AS prices, count AS districts
FROM model WHERE kind = 'node' ORDER BY id;

-- How well does it find the expensive districts among those held back?
WITH scored AS (FROM dmsql.predict('model', 'held_back'))
SELECT metric, round(value, 2) AS value FROM dmsql.evaluate('scored', 'prices', 'prediction')
WHERE metric = 'accuracy' OR (class = 'expensive' AND metric IN ('precision', 'recall'))
ORDER BY metric;
