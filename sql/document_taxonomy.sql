-- How do unlabelled documents fall into subjects and topics, and what should each be called?

-- 240 notes on four topics. Each has eight words of its topic, four of its subject, four of neither.
CREATE TABLE notes AS
WITH topics(topic, own, shared) AS (VALUES
    ('birds', 'wing nest feather beak song egg', 'animal habitat species prey'),
    ('fish', 'fin gill reef scale shoal tide', 'animal habitat species prey'),
    ('banks', 'loan deposit credit vault branch teller', 'money price profit market'),
    ('shares', 'stock dividend broker index bid rally', 'money price profit market'))
SELECT topic || n AS id, topic, string_agg(
    words[1 + (md5_number_lower(concat_ws(' ', topic, n, place)) % len(words))::INTEGER], ' '
    ORDER BY place) AS body
FROM (
    SELECT *, split(CASE WHEN place < 8 THEN own WHEN place < 12 THEN shared
        ELSE 'year report study new large small first local' END, ' ') AS words
    FROM topics, range(60) a(n), range(16) b(place))
GROUP BY topic, n;

-- LSI makes a vector of each note. The first two splits of the merge tree are the two levels.
CREATE TABLE filed AS
WITH vectors AS (FROM dmsql.lsi('notes', 'body', components := 4))
SELECT id, topic, body, path[:1] AS subject, path[:2] AS shelf
FROM dmsql.agglomerative('vectors', 'vector', k := 4, metric := 'cosine');

-- The taxonomy. A class is named by the terms that are commonest in it and rarest outside it.
WITH members AS (SELECT id, unnest([subject, shelf]) AS class FROM filed),
    classes AS (SELECT class, count(*) AS notes FROM members GROUP BY class),
    holders AS (
        SELECT DISTINCT id, term, count(DISTINCT id) OVER (PARTITION BY term) AS anywhere
        FROM dmsql.tokenize('notes', 'id', 'body')),
    scored AS (
        SELECT class, notes, term, count(*) / notes * (count(*) / anywhere) ** 2 AS score
        FROM members JOIN classes USING (class) JOIN holders USING (id)
        GROUP BY class, notes, term, anywhere)
SELECT class, notes, list(term ORDER BY score DESC, term)[:3] AS name
FROM scored GROUP BY class, notes ORDER BY class;

-- Each shelf holds one of the planted topics, and related topics share a subject.
SELECT subject, shelf, topic, count(*) AS notes FROM filed GROUP BY ALL ORDER BY ALL;
