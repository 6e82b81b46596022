-- How much will each shop sell next year, and how far can we trust that?

-- Seven years of monthly sales: steady growth, a peak in December, a dip in February, and noise.
CREATE TABLE sales AS
SELECT shop, (DATE '2019-01-01' + to_months(i))::DATE AS month,
    size * (1 + i / 100)
        * CASE month(month) WHEN 12 THEN 1.6 WHEN 11 THEN 1.2 WHEN 2 THEN 0.7 ELSE 1 END
        * (0.96 + hash(shop || i) % 81 / 1000) AS amount
FROM (VALUES ('harbour', 200), ('market', 500), ('station', 900)) s(shop, size), range(84) m(i);

-- Is there a season? Every shop has one of 12 months.
FROM dmsql.periods('sales', 'month', 'amount', partition_by := 'shop') ORDER BY shop;

-- Which months stand out? The index of an average month is 1.
SELECT monthname(month) AS name, round(avg(seasonal), 2) AS seasonal_index
FROM dmsql.decompose('sales', 'month', 'amount', 12, model := 'multiplicative', partition_by := 'shop')
GROUP BY name ORDER BY seasonal_index DESC, name;

-- Hold the last year back. The forecast should beat repeating the year before, and its 95%
-- interval should hold about 95% of the months.
WITH history AS (FROM sales WHERE year(month) < 2025)
SELECT
    round(avg(abs(f.forecast / actual.amount - 1)), 3) AS forecast_error,
    round(avg(abs(earlier.amount / actual.amount - 1)), 3) AS last_year_error,
    round(avg((actual.amount BETWEEN f.low AND f.high)::INTEGER), 2) AS coverage
FROM dmsql.forecast('history', 'month', 'amount', 12, partition_by := 'shop') f
JOIN sales actual ON actual.shop = f.shop AND actual.month = f.time
JOIN sales earlier ON earlier.shop = f.shop AND earlier.month = f.time - INTERVAL 1 YEAR;

-- Next year's busiest month at each shop, from all the data.
SELECT shop, time AS month, round(forecast) AS forecast, round(low) AS low, round(high) AS high
FROM dmsql.forecast('sales', 'month', 'amount', 12, partition_by := 'shop')
QUALIFY row_number() OVER (PARTITION BY shop ORDER BY forecast DESC) = 1
ORDER BY shop;
