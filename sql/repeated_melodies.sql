-- Which melody does a piece repeat, in any key, and which other pieces quote it?

-- Four pieces as a MIDI pitch for each beat. The opening of "Ode to Joy" is planted among random
-- notes: three times in the sonata, in three keys, and once in the waltz, with a wrong note.
CREATE TABLE notes AS
WITH theme AS (SELECT [64, 64, 65, 67, 67, 65, 64, 62, 60, 60, 62, 64, 64, 62, 62, 62] AS pitches),
    entries(piece, start, key) AS (
        VALUES ('sonata', 40, 0), ('sonata', 200, 7), ('sonata', 330, -5), ('waltz', 120, 2))
SELECT p.piece, beat,
    coalesce(pitches[beat - start + 1] + key, 55 + (hash(p.piece || beat) % 20)::INTEGER)
        + ((p.piece, beat) = ('waltz', 125))::INTEGER AS pitch
FROM unnest(['march', 'nocturne', 'sonata', 'waltz']) p(piece) CROSS JOIN range(400) b(beat)
CROSS JOIN theme
LEFT JOIN entries e ON e.piece = p.piece AND beat BETWEEN start AND start + 15;

-- The closest repeat of 16 beats in each piece. Shapes are compared, so the key doesn't matter:
-- only the sonata has one at distance 0.
CREATE TABLE repeats AS
FROM dmsql.motifs('notes', 'beat', 'pitch', 16, k := 1, partition_by := 'piece');

SELECT piece, start_time, neighbor_start_time, round(distance, 2) AS distance
FROM repeats ORDER BY distance;

-- Take that melody as the query, and look for it in an index of every piece.
CREATE TABLE melody AS
SELECT beat, pitch
FROM notes JOIN (FROM repeats ORDER BY distance LIMIT 1) USING (piece)
WHERE beat BETWEEN start_time AND end_time;

CREATE TABLE melodies AS FROM dmsql.series_index('notes', 'piece', 'beat', 'pitch', 8);

SELECT series AS piece, start_time, round(distance, 2) AS distance
FROM dmsql.series_search('melodies', query_table := 'melody', radius := 1) ORDER BY rank;
