-- Which pictures look like this one, and which kinds of picture are there?

-- Twenty thumbnails of 24 x 24 cells, five of each scene. Sea and sky share their colours, and so
-- do forest and lawn: only texture tells them apart.
CREATE TABLE thumbnails AS
WITH scenes(scene, red, green, blue) AS (
        VALUES ('sea', 30, 90, 200), ('sky', 30, 90, 200), ('forest', 30, 150, 40),
            ('lawn', 30, 150, 40)),
    cells AS (
        SELECT *,
            CASE scene WHEN 'sea' THEN 20 * sin(y + shot) WHEN 'forest' THEN 20 * sin(x + shot)
                ELSE 0 END
            + (hash(scene || shot || ',' || x || ',' || y) % 9)::INTEGER + shot AS light
        FROM scenes, range(5) shots(shot), range(24) columns(x), range(24) rows(y))
SELECT scene || '_' || shot AS picture, x, y, [red + light, green + light, blue + light] AS rgb
FROM cells;

CREATE TABLE descriptors AS
FROM dmsql.image_features('thumbnails', 'rgb', 'x', 'y', partition_by := 'picture');

-- Which five pictures are most like sea_0? The seas, ahead of the equally blue skies.
WITH example AS (FROM descriptors WHERE picture = 'sea_0')
SELECT picture, round(distance, 2) AS distance
FROM dmsql.knn('descriptors', 'features', query_table := 'example', k := 5) ORDER BY rank;

-- Which pictures have lines, and which way do they run? Waves lie flat, and trunks stand upright.
SELECT round(orientation / 90) % 2 = 1 AS upright, list(picture ORDER BY picture) AS pictures
FROM descriptors WHERE directionality > 0.5 GROUP BY upright ORDER BY upright;
