-- Which products sell together, and what should a shopper be offered?

-- About 16,000 orders. Most hold a few products at random; some also hold most of a meal.
CREATE OR REPLACE TABLE products AS
SELECT department, unnest(products) AS product
FROM (VALUES
    ('pantry', ['pasta', 'passata', 'rice', 'tortillas', 'beans', 'flour', 'oil']),
    ('dairy', ['parmesan', 'milk', 'butter', 'yogurt', 'cheddar']),
    ('produce', ['avocado', 'lime', 'apples', 'onions', 'carrots', 'lettuce']),
    ('wine', ['merlot', 'rioja', 'chianti', 'riesling']),
    ('snacks', ['crisps', 'nuts', 'olives', 'crackers'])
) t(department, products);

CREATE OR REPLACE TABLE order_lines AS
SELECT order_id, product
FROM range(20000) orders(order_id), products
WHERE md5_number_lower(order_id || '/' || product) % 100 < CASE
    WHEN order_id % 10 = 0 AND product IN ('pasta', 'passata', 'parmesan') THEN 85
    WHEN order_id % 20 = 1 AND product IN ('tortillas', 'avocado', 'lime') THEN 90
    WHEN order_id % 4 = 3 AND department IN ('wine', 'snacks') THEN 30
    WHEN department IN ('wine', 'snacks') THEN 1
    ELSE 6 END;

-- Which are the largest sets of products that sell together in 3% of orders?
FROM dmsql.frequent_itemsets('order_lines', 'order_id', 'product', 0.03, kind := 'maximal')
WHERE len(itemset) > 2
ORDER BY count DESC;

CREATE OR REPLACE TABLE rules AS
FROM dmsql.association_rules('order_lines', 'order_id', 'product',
    min_support := 0.02, min_confidence := 0.5, min_lift := 2);

-- Which rules are the strongest?
SELECT antecedent, consequent, count, round(confidence, 2) AS confidence, round(lift, 1) AS lift
FROM rules
ORDER BY lift DESC, antecedent
LIMIT 6;

-- No one wine predicts any one snack. Do the departments go together?
SELECT antecedent, consequent, round(confidence, 2) AS confidence, round(lift, 1) AS lift
FROM dmsql.association_rules('order_lines', 'order_id', 'product', hierarchy := 'products',
    min_support := 0.12, min_confidence := 0.6, min_lift := 2, max_length := 2)
ORDER BY antecedent;

CREATE OR REPLACE TABLE carts AS
FROM (VALUES ('ann', ['pasta', 'passata']), ('bob', ['avocado', 'lime', 'milk'])) t(shopper, cart);

-- What should each open cart be offered, and why?
SELECT basket AS shopper, item AS offer, antecedent AS because, round(confidence, 2) AS confidence
FROM dmsql.apply_rules('rules', 'carts', 'shopper', 'cart', k := 1)
ORDER BY shopper;
