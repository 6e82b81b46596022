-- Which team should get each support ticket, and which words decide it?

-- Each ticket has words that any customer might use, and two about its problem. In one ticket of
-- ten the second of those is about another team's work.
CREATE TABLE tickets AS
WITH teams(number, team, words) AS (VALUES
    (0, 'billing', ['invoice', 'refunds', 'charged', 'payment']),
    (1, 'delivery', ['parcel', 'courier', 'tracking', 'delayed']),
    (2, 'accounts', ['password', 'login', 'locked', 'username']))
SELECT i AS id, own.team, concat_ws(' ',
    ['Hello,', 'Dear team,', 'Urgent:'][(hash(16 * i + 1) % 3)::INTEGER + 1], 'about the',
    own.words[(hash(16 * i + 2) % 4)::INTEGER + 1], 'and the',
    other.words[(hash(16 * i + 3) % 4)::INTEGER + 1],
    ['please help', 'thanks', 'since Monday'][(hash(16 * i + 4) % 3)::INTEGER + 1]) AS body
FROM range(900) t(i)
JOIN teams own ON own.number = i % 3
JOIN teams other ON other.number = (i + (i % 10 = 1)::INTEGER) % 3
ORDER BY id;

CREATE VIEW sorted AS FROM tickets WHERE id < 600;
CREATE VIEW held_back AS FROM tickets WHERE id >= 600;
CREATE TABLE rules AS FROM dmsql.train('sorted', [], 'team', 'rules', text := 'body');
CREATE TABLE bayes AS FROM dmsql.train('sorted', [], 'team', 'naive_bayes', text := 'body');

-- The strongest rules. Words stand as their stems.
SELECT description, target AS team, count AS tickets, round(list_max(numbers) / count, 2) AS confidence
FROM rules WHERE kind = 'rule' ORDER BY id LIMIT 8;

-- How often is each method right about tickets that it hasn't seen?
WITH scored AS (
    SELECT 'rules' AS method, team, prediction FROM dmsql.predict('rules', 'held_back')
    UNION ALL
    SELECT 'naive Bayes', team, prediction FROM dmsql.predict('bayes', 'held_back'))
SELECT method, round(value, 3) AS accuracy
FROM dmsql.evaluate('scored', 'team', 'prediction', partition_by := 'method')
WHERE metric = 'accuracy' ORDER BY method;

-- Route new tickets. The last says nothing useful, and its low probability shows it.
WITH inbox(body) AS (VALUES
    ('I was charged twice and want a refund'), ('My parcels have no tracking'), ('Please call me'))
SELECT body, prediction AS team, round(probability, 2) AS probability
FROM dmsql.predict('bayes', 'inbox') ORDER BY body;
