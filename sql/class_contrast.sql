-- What sets graduate students apart from undergraduates?

-- Graduates are older and lean to science. Where a student was born has no bearing on it.
CREATE TABLE majors AS
FROM (VALUES
    ('science', 'physics'), ('science', 'biology'), ('science', 'chemistry'), ('science', 'maths'),
    ('arts', 'history'), ('arts', 'music'), ('arts', 'drama'), ('arts', 'languages'),
    ('business', 'finance'), ('business', 'marketing'), ('business', 'accounting'), ('business', 'trade')
) t(faculty, major);

CREATE TEMP MACRO draw(i, topic, n) AS (md5_number_lower(topic || i) % n)::INTEGER;

CREATE TABLE students AS
SELECT 'student ' || i AS name, if(i % 4 = 0, 'graduate', 'undergraduate') AS status,
    (SELECT list(major ORDER BY faculty DESC, major) FROM majors)[
        1 + draw(i, 'major', if(status = 'graduate' AND draw(i, 'lean', 10) < 7, 4, 12))] AS major,
    if(status = 'graduate', 23 + draw(i, 'age', 12), 18 + draw(i, 'age', 7)) AS age,
    ['Canada', 'India', 'Brazil'][1 + draw(i, 'country', 3)] AS country,
    country || ' town ' || draw(i, 'town', 20) AS town
FROM range(4000) t(i);

-- How far does each attribute climb? Names have no higher level, and birthplace tells least.
FROM dmsql.aoi_plan('students', [['name'], ['major'], ['age'], ['country', 'town']],
    hierarchies := {major: 'majors'}, relation_threshold := 12, contrast := 'status');

-- The graduates. t_weight is how typical a row is of them; d_weight is how surely it marks one.
SELECT major, age, count, round(t_weight, 2) AS t_weight, round(d_weight, 2) AS d_weight
FROM dmsql.aoi('students', [['name'], ['major'], ['age'], ['country', 'town']],
    hierarchies := {major: 'majors'}, relation_threshold := 12, contrast := 'status')
WHERE status = 'graduate' ORDER BY count DESC, major, age;

-- Both classes side by side, as the share of each that a faculty has.
PIVOT (FROM dmsql.aoi('students', 'major', hierarchies := {major: 'majors'}, contrast := 'status'))
ON status IN ('graduate', 'undergraduate') USING round(sum(t_weight), 2) GROUP BY major ORDER BY major;
