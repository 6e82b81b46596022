-- What is in a crawl? Pages become descriptors, and descriptors become a few general classes.

CREATE TABLE subjects AS
FROM (VALUES
    ('science', 'physics', 'quantum'), ('science', 'physics', 'laser'), ('science', 'biology', 'genome'),
    ('science', 'biology', 'enzyme'), ('commerce', 'clothing', 'jacket'), ('commerce', 'clothing', 'boot'),
    ('commerce', 'furniture', 'sofa'), ('commerce', 'furniture', 'lamp')) t(field, subject, word);

-- Layer 0: 600 pages of HTML. Universities mostly write on science, and shops on their goods.
-- Each page links to its site's front page.
CREATE TABLE crawl AS
WITH drawn AS (
    SELECT i, i % 3 = 0 AS is_academic,
        (SELECT list(word ORDER BY word) FROM subjects
         WHERE (field = 'science') = (is_academic <> (i % 20 = 1)))[1 + i // 3 % 4] AS word
    FROM range(600) t(i))
SELECT format('https://site{}.example.{}/{}', i % 30, if(is_academic, 'edu', 'com'), if(i < 30, '', i::TEXT)) AS url,
    format('<html lang=en><title>On {0}s</title><script>track()</script><p>Our {0} is no common {0}.'
        || ' <a href=/>Home</a>', word) AS html
FROM drawn;

-- Layer 1: a descriptor for each page, with its site, commonest term and standing.
CREATE TABLE parsed AS FROM dmsql.web_pages('crawl', 'url', 'html');
CREATE TABLE descriptors AS
WITH links AS (SELECT url AS src, unnest(links).url AS dst FROM parsed),
    keywords AS (
        SELECT id AS url, mode(term) AS keyword FROM dmsql.tokenize('parsed', 'url', ['title', 'body'])
        GROUP BY id)
SELECT url, host, split_part(host, '.', -1) AS domain, title, keyword, score AS standing
FROM parsed JOIN keywords USING (url) JOIN dmsql.pagerank('links', 'src', 'dst') ON node = url;

-- Descriptors answer most questions without the pages. The best-linked pages are the front pages.
SELECT url, title, keyword FROM descriptors ORDER BY round(standing, 9) DESC, url LIMIT 3;

-- Layer 2: hosts climb to domains, and keywords to subjects.
CREATE TABLE keyword_subjects AS SELECT field, subject, dmsql.terms(word)[1] AS keyword FROM subjects;
SELECT host AS domain, keyword AS subject, count AS pages
FROM dmsql.aoi('descriptors', [['domain', 'host'], ['keyword']],
    hierarchies := {keyword: 'keyword_subjects'}, threshold := 4)
ORDER BY pages DESC, domain, subject;

-- Layer 3: the whole crawl in four rows.
SELECT host AS domain, keyword AS field, count AS pages, round(t_weight, 2) AS share
FROM dmsql.aoi('descriptors', [['domain', 'host'], ['keyword']],
    hierarchies := {keyword: 'keyword_subjects'}, threshold := 2)
ORDER BY pages DESC;
