-- Which sites are the authorities on electric cars, when portals and a link farm get more links?

-- Twelve guides review makers, whose own pages never say "electric car". A farm of 40 pages on one
-- host promotes a dealer, and 200 blogs on other things link to a portal, as the guides do.
CREATE TABLE pages AS
SELECT format('guide{}.example/cars', i) AS url, 'A guide to electric cars and their range' AS body
FROM range(12) t(i)
UNION ALL SELECT format('farm.example/{}', i), 'Cheap electric cars, best electric car deals' FROM range(40) t(i)
UNION ALL SELECT format('blog{}.example/', i), 'Notes on gardens and baking' FROM range(200) t(i)
UNION ALL VALUES ('volta.example/', 'Drive the future'), ('ampere.example/', 'Quiet power'),
    ('ohm.example/', 'Built to last'), ('dealer.example/', 'Buy now'), ('portal.example/', 'News and mail');

CREATE TABLE links AS
SELECT format('guide{}.example/cars', i) AS src, dst
FROM range(12) t(i), (VALUES ('volta.example/', 12), ('ampere.example/', 10), ('ohm.example/', 8),
    ('portal.example/', 3)) m(dst, guides)
WHERE i < guides
UNION ALL SELECT url, 'dealer.example/' FROM pages WHERE url LIKE 'farm%'
UNION ALL SELECT url, 'portal.example/' FROM pages WHERE url LIKE 'blog%';

CREATE TABLE sites AS SELECT url AS node, split_part(url, '/', 1) AS host FROM pages;

-- Text alone finds the pages that repeat the words.
SELECT url, round(score, 2) AS score FROM dmsql.search('pages', 'body', 'electric cars', k := 3);

-- Links alone find what is popular, whatever the topic.
SELECT node, round(score, 3) AS score FROM dmsql.pagerank('links', 'src', 'dst')
ORDER BY score DESC, node LIMIT 2;

-- Both together stay on the topic, but the farm's 40 votes hijack it.
SELECT node, round(authority, 2) AS authority
FROM dmsql.topic_search('pages', 'url', 'body', 'links', 'src', 'dst', 'electric cars', k := 3)
WHERE authority > 0;

-- With one vote for each host, the makers come first, though they lack the query's words.
SELECT node, round(authority, 2) AS authority, relevance
FROM dmsql.topic_search('pages', 'url', 'body', 'links', 'src', 'dst', 'electric cars', k := 3,
    hosts := 'sites')
WHERE authority > 0;
