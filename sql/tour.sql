-- What can dmsql do? Nine calls, on data that this script makes.

CREATE MACRO noise(i, salt) AS md5_number_lower(i || salt) % 1000 / 1000;

-- Orders from four cities. Customers in the north are older, and spend more.
CREATE TABLE orders AS
SELECT
    ['north', 'south'][i % 2 + 1] AS region,
    ['Oslo', 'Rome', 'Riga', 'Malta'][i % 4 + 1] AS city,
    ['tea', 'coffee', 'cocoa'][i % 3 + 1] AS product,
    (CASE region WHEN 'north' THEN 40 ELSE 20 END + floor(20 * noise(i, 'age')))::INTEGER AS age,
    (age * (1 + noise(i, 'amount')))::DECIMAL(8, 2) AS amount
FROM range(1200) t(i);

-- cube: sales by every combination of region and product. NULL marks a subtotal.
FROM dmsql.cube('orders', ['region', 'product'], ['sum(amount) AS sales'])
ORDER BY grouping_id, region, product;

-- rollup: sales by city, then region, then in all.
FROM dmsql.rollup('orders', ['region', 'city'], ['sum(amount) AS sales', 'median(age) AS age'])
ORDER BY region, city;

-- aoi: who orders, in a few rows? Cities climb to regions, and ages to ranges.
FROM dmsql.aoi('orders', [['region', 'city'], ['age']], threshold := 2);

-- Shops on two rings around a town's centre, and two far from any other.
CREATE TABLE shops AS
SELECT i AS id, round(radius * cos(i), 2) AS x, round(radius * sin(i), 2) AS y
FROM (SELECT i, CASE WHEN i < 2 THEN 9 WHEN i % 3 = 0 THEN 1 ELSE 3 END AS radius FROM range(300) t(i));

-- dbscan: the rings come apart, and the two stragglers are noise (-1).
SELECT cluster, count(*) AS shops, round(avg(sqrt(x * x + y * y)), 1) AS radius
FROM dmsql.dbscan('shops', ['x', 'y'], eps := 0.5) GROUP BY cluster ORDER BY cluster;

-- knn: the three shops nearest to a point.
FROM dmsql.knn('shops', ['x', 'y'], [1, 0], k := 3);

-- range_query: how many lie within 2 of the centre? The inner ring.
SELECT count(*) AS shops FROM dmsql.range_query('shops', ['x', 'y'], [0, 0], radius := 2);

-- An image of 256 by 256 pixels whose top left quarter is a bright field.
CREATE TABLE pixels AS
SELECT x, y, (CASE WHEN x < 128 AND y < 128 THEN 200 ELSE 40 END + (x + y) % 16) AS infrared
FROM range(256) columns(x), range(256) lines(y);
CREATE TABLE trees AS FROM dmsql.ptree_build('pixels', ['infrared'], 'x', 'y');

-- ptree_count: count pixels from the stored trees alone.
FROM dmsql.ptree_count('trees', ['infrared >= 128', 'infrared BETWEEN 40 AND 47']);

CREATE TABLE pages AS FROM (VALUES
    ('brewing', 'Brewing green tea: cool water and a short steep'),
    ('growing', 'Tea grows on hillsides, and coffee grows higher'),
    ('roasting', 'Roasting coffee at home'),
    ('blog', 'Notes from a kitchen')) t(page, body);
CREATE TABLE links AS FROM (VALUES
    ('blog', 'brewing'), ('blog', 'roasting'), ('blog', 'growing'),
    ('growing', 'brewing'), ('roasting', 'brewing')) t(src, dst);

-- search: BM25 with stemming, and no index to set up.
SELECT rank, page, round(score, 3) AS score FROM dmsql.search('pages', 'body', 'brewed teas');

-- hits: the blog is the best hub, and the page on brewing the authority.
SELECT node, round(hub, 3) AS hub, round(authority, 3) AS authority
FROM dmsql.hits('links', 'src', 'dst') ORDER BY authority DESC, node;
