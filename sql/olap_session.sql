-- Sales fell in 2025. Where, in what, and why?

-- Two years of orders. In the second half of 2025, Lyon's laptops were out of stock most days.
CREATE TABLE places AS
FROM (VALUES
    ('Europe', 'France', 'Paris'), ('Europe', 'France', 'Lyon'), ('Europe', 'Spain', 'Madrid'),
    ('America', 'Canada', 'Toronto'), ('America', 'Canada', 'Ottawa'), ('America', 'Peru', 'Lima')
) t(region, country, city);

CREATE TABLE stock AS
SELECT *, year(day) AS year, 'Q' || quarter(day) AS quarter,
    city = 'Lyon' AND product = 'laptop' AND day >= '2025-07-01' AND day(day) > 1 AS sold_out
FROM places,
    (VALUES ('computers', 'laptop', 900), ('computers', 'tablet', 300),
            ('audio', 'speaker', 120), ('audio', 'headphones', 80)) p(category, product, price),
    (SELECT d::DATE AS day FROM range(DATE '2024-01-01', DATE '2026-01-01', INTERVAL 1 DAY) t(d));

CREATE TABLE orders AS
SELECT * EXCLUDE (sold_out), price * (2 + (md5_number(concat(city, product, day)) % 3)::INTEGER) AS sales
FROM stock WHERE NOT sold_out;

-- Two cubes that share their dimensions.
CREATE TABLE sales_cube AS
FROM dmsql.cube_build('orders', [['region', 'country', 'city'], ['category', 'product'], ['year', 'quarter']],
    ['sum(sales)']);

CREATE TABLE stock_cube AS
FROM dmsql.cube_build('stock', [['region', 'country', 'city'], ['category', 'product'], ['year', 'quarter']],
    ['count_if(sold_out)']);

-- Roll up to region and year: Europe fell.
FROM dmsql.cube_query('sales_cube', ['region', 'year'], ['sum(sales) AS sales']) ORDER BY ALL;

-- Drill down from Europe to its cities: Lyon fell.
FROM dmsql.cube_query('sales_cube', ['city', 'year'], ['sum(sales) AS sales'], 'region = ''Europe''')
ORDER BY ALL;

-- Slice out Lyon, and look at its products: laptops fell.
FROM dmsql.cube_query('sales_cube', ['product', 'year'], ['sum(sales) AS sales'], 'city = ''Lyon''')
ORDER BY ALL;

-- Dice to computers in France in late 2025: Paris and tablets are unharmed.
FROM dmsql.cube_query('sales_cube', ['city', 'product'], ['sum(sales) AS sales'],
    $$country = 'France' AND category = 'computers' AND year = 2025 AND quarter IN ('Q3', 'Q4')$$)
ORDER BY ALL;

-- Pivot Lyon's laptops, with quarters across: the fall began in Q3.
PIVOT (
    FROM dmsql.cube_query('sales_cube', ['year', 'quarter'], ['sum(sales) AS sales'],
        $$city = 'Lyon' AND product = 'laptop'$$)
) ON quarter IN ('Q1', 'Q2', 'Q3', 'Q4') USING sum(sales) ORDER BY year;

-- Drill across to the stock cube: the worst quarters are those with no stock.
FROM dmsql.cube_query('sales_cube', ['city', 'year', 'quarter'], ['sum(sales) AS sales'],
    $$product = 'laptop'$$)
FULL JOIN dmsql.cube_query('stock_cube', ['city', 'year', 'quarter'],
    ['count_if(sold_out) AS days_sold_out'], $$product = 'laptop'$$) USING (city, year, quarter)
ORDER BY sales, city, year, quarter LIMIT 4;

-- Drill through from the worst cell to its orders: they came only on delivery days.
WITH worst AS (
    FROM dmsql.cube_query('sales_cube', ['city', 'product', 'year', 'quarter'], ['sum(sales) AS sales'],
        $$product = 'laptop'$$)
    ORDER BY sales, city, year, quarter LIMIT 1)
SELECT day, city, product, sales
FROM orders SEMI JOIN worst USING (city, product, year, quarter) ORDER BY day;
