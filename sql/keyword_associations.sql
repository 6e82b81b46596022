-- Which keywords go together in fault reports, and which links show only between kinds of keyword?

CREATE TABLE thesaurus AS
FROM (VALUES
    ('wet weather', ['rain', 'fog', 'sleet', 'snow']),
    ('electrical', ['fuse', 'relay', 'sensor', 'switch']),
    ('dry weather', ['sun', 'wind', 'dust', 'heat']),
    ('mechanical', ['belt', 'gear', 'pump', 'valve'])) t(kind, words);

-- 2,000 reports. Electrical parts mostly fail in wet weather, and a pump that fails leaks.
CREATE TABLE reports AS
WITH drawn AS (
    SELECT id, id % 4 = 0 AS is_wet, is_wet <> (md5_number_lower('odd' || id) % 10 = 0) AS is_wired,
        (SELECT words FROM thesaurus WHERE kind = if(is_wet, 'wet weather', 'dry weather'))
            [1 + (md5_number_lower('weather' || id) % 4)::INTEGER] AS weather,
        (SELECT words FROM thesaurus WHERE kind = if(is_wired, 'electrical', 'mechanical'))
            [1 + (md5_number_lower('part' || id) % 4)::INTEGER] AS part
    FROM range(2000) t(id))
SELECT id, format('The {}{} {} in the {}.', part, if(id % 3 = 0, 's', ''),
    if(part = 'pump', ['leaked', 'kept leaking'][1 + (id % 7 = 0)::INTEGER], 'failed'), weather) AS body
FROM drawn;

-- A report is a basket of its terms. The hierarchy needs the same stems, so it is analysed too.
CREATE TABLE keywords AS FROM dmsql.tokenize('reports', 'id', 'body');
CREATE TABLE kinds AS SELECT kind, unnest(dmsql.terms(array_to_string(words, ' '))) AS term FROM thesaurus;

-- Among single terms, only the pumps and their leaks stand out.
SELECT antecedent, consequent, count, round(confidence, 2) AS confidence, round(lift, 1) AS lift
FROM dmsql.association_rules('keywords', 'id', 'term', min_support := 0.05, min_confidence := 0.7,
    min_lift := 2, max_length := 2)
ORDER BY antecedent, consequent;

-- No one pair of a weather and a part is frequent, but their kinds are.
SELECT antecedent, consequent, count, round(confidence, 2) AS confidence, round(lift, 1) AS lift
FROM dmsql.association_rules('keywords', 'id', 'term', min_support := 0.2, min_confidence := 0.7,
    min_lift := 2, max_length := 2, hierarchy := 'kinds')
ORDER BY antecedent, consequent;
