-- Which colours in an aerial image go with a high crop yield?

-- A field of 256 x 256 cells. The crop is vigorous in a round patch and along a ditch. Healthy
-- leaves absorb red and reflect near-infrared; blue is only noise.
CREATE TABLE field AS
WITH cells AS (
    SELECT x, y, ((x - 80) ** 2 + (y - 90) ** 2 < 60 ** 2 OR y >= 224)::INTEGER AS vigour
    FROM range(256) columns(x), range(256) rows(y))
SELECT x, y,
    120 - 60 * vigour + (hash(x, y, 'red') % 50)::INTEGER AS red,
    90 + 70 * vigour + (hash(y, x, 'nir') % 70)::INTEGER AS nir,
    (hash('blue' || x || ',' || y) % 256)::INTEGER AS blue,
    60 + 70 * vigour + (hash('yield' || x || ',' || y) % 80)::INTEGER AS yield
FROM cells;

CREATE TABLE trees AS
WITH bands AS (SELECT *, nir - red AS greenness FROM field)
FROM dmsql.ptree_build('bands', ['red', 'nir', 'blue', 'greenness', 'yield'], 'x', 'y');

-- Which rules predict the yield? Near-infrared minus red does, and blue doesn't.
SELECT antecedent, consequent, round(confidence, 2) AS confidence, round(lift, 2) AS lift
FROM dmsql.ptree_rules('trees', ['blue', 'greenness', 'yield'],
    cuts := {greenness: [45], yield: [135]},
    min_support := 0.1, min_confidence := 0.8, max_length := 2, consequent := 'yield')
ORDER BY lift DESC;

-- How many cells have a vegetation index, (nir - red) / (nir + red), above 0.2, and how many of
-- those yield little?
FROM dmsql.ptree_count('trees', [
    'nir - red > 0.2 * (nir + red)',
    'nir - red > 0.2 * (nir + red) AND yield < 135']);

-- Where is the yield high? Quadrant 0 is the upper left, which holds most of the round patch.
SELECT qid, count FROM dmsql.ptree_nodes('trees', 'yield >= 135', depth := 1) WHERE level = 1;
