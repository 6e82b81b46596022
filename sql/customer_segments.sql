-- What kinds of customer do we have, and which kind is each new one?

-- Four kinds of customer, each with its usual visits a year, basket and share bought on discount.
CREATE TABLE customers AS
SELECT 1000 * kind + i AS id,
    round(visits * (0.8 + hash(id) % 41 / 100)) AS visits_a_year,
    round(basket * (0.8 + hash(id + 10000) % 41 / 100), 2) AS mean_basket,
    round(discounted + hash(id + 20000) % 11 / 100, 2) AS discount_share
FROM (VALUES (1, 400, 6, 30, 0.05), (2, 300, 50, 25, 0.1), (3, 200, 20, 35, 0.6), (4, 100, 12, 180, 0))
    k(kind, size, visits, basket, discounted), range(size) r(i);

CREATE TABLE newcomers AS
FROM (VALUES ('Ada', 55, 22, 0.12), ('Bo', 10, 200, 0.02), ('Cy', 18, 40, 0.7), ('Di', 90, 600, 0.5))
    t(name, visits_a_year, mean_basket, discount_share);

SET VARIABLE habits = ['visits_a_year', 'mean_basket', 'discount_share'];

-- Put the habits on one scale, or the basket would outweigh the others.
CREATE TABLE scaled AS FROM dmsql.normalize('customers', getvariable('habits'));

-- How many segments are there? The silhouette is highest at four.
WITH tries AS (
    SELECT 3 AS k, * FROM dmsql.kmeans('scaled', getvariable('habits'), 3)
    UNION ALL SELECT 4, * FROM dmsql.kmeans('scaled', getvariable('habits'), 4)
    UNION ALL SELECT 5, * FROM dmsql.kmeans('scaled', getvariable('habits'), 5))
SELECT k, round(silhouette, 2) AS silhouette
FROM dmsql.cluster_quality('tries', getvariable('habits'), 'cluster', partition_by := 'k')
ORDER BY k;

CREATE TABLE segments AS
SELECT id, cluster AS segment, distance FROM dmsql.kmeans('scaled', getvariable('habits'), 4);

-- The segments, in their own units: occasional, regular, bargain-hunting and big-spending.
SELECT segment, count(*) AS customers, round(avg(visits_a_year)) AS visits_a_year,
    round(avg(mean_basket)) AS mean_basket, round(avg(discount_share), 2) AS discount_share
FROM segments JOIN customers USING (id)
GROUP BY segment ORDER BY segment;

-- New customers get the old scale and the old segments. One who is farther from the centre than
-- any old customer is of a kind that we haven't seen.
WITH scaled_newcomers AS (
    FROM dmsql.normalize('newcomers', getvariable('habits'), fit_on := 'customers'))
SELECT name, cluster AS segment, distance > (SELECT max(distance) FROM segments) AS is_unusual
FROM dmsql.kmeans('scaled_newcomers', getvariable('habits'), 4, fit_on := 'scaled')
ORDER BY name;
