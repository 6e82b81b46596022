-- Which genes work together, and within one such group, which switch another on?

-- The level of 30 genes in 400 samples. Each follows one of three pathways, with as much noise as
-- signal.
CREATE TABLE expression AS
SELECT printf('g%02d', g) AS gene, sample,
    hash(1000 * (g % 3) + sample) % 201 / 100 + hash(1000 * (g + 3) + sample) % 201 / 100 - 2 AS level
FROM range(30) genes(g), range(400) samples(sample);

-- g12 is switched on whenever g03 and g06 both are.
UPDATE expression SET level = greatest(level, 1)
WHERE gene = 'g12' AND sample IN (
    SELECT sample FROM expression WHERE gene IN ('g03', 'g06') AND level > 0.5
    GROUP BY sample HAVING count(*) = 2);

-- Cosine distance between standardised profiles is 1 less their correlation.
CREATE TABLE modules AS
WITH profiles AS (
    SELECT gene, list(level ORDER BY sample) AS profile
    FROM dmsql.normalize('expression', 'level', partition_by := 'gene')
    GROUP BY gene)
SELECT gene, cluster AS module FROM dmsql.agglomerative('profiles', 'profile', 3, metric := 'cosine');

-- The genes that rise and fall together are the three pathways.
SELECT module, list(gene ORDER BY gene) AS genes FROM modules GROUP BY module ORDER BY genes;

-- Within g12's module, each sample is a basket of the genes that are on. One rule never fails.
WITH switched_on AS (
    SELECT sample, gene FROM expression JOIN modules USING (gene)
    WHERE level > 0.5 AND module = (SELECT module FROM modules WHERE gene = 'g12'))
SELECT antecedent, consequent, count AS samples, round(confidence, 2) AS confidence
FROM dmsql.association_rules('switched_on', 'sample', 'gene', min_count := 30, max_length := 3)
ORDER BY confidence DESC, antecedent, consequent
LIMIT 3;
