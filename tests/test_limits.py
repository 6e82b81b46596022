"""Work far past a limit is refused, in a process whose memory and CPU time are capped."""

import json
import re
import sys

import pytest

from tests.support import run_python

TABLES = """
    SET memory_limit = '300MB'; SET threads = 2;
    CREATE VIEW many AS SELECT i, hash(i) % 9973 AS x, sin(i) AS y FROM range(200000) t(i);
    CREATE VIEW endless AS SELECT i, i % 7 AS x FROM range(100000000000) t(i);
    CREATE VIEW alike AS SELECT b, item FROM range(50) t(b), range(60) u(item);
    CREATE VIEW apart AS FROM (VALUES (0, 1), (1, 2), (1000000000000, 3)) t(i, x);
    CREATE VIEW words AS SELECT i, 'w' || i AS body FROM range(10) t(i);
    CREATE VIEW wide AS SELECT x, list_resize([x], 20000, 1) AS v FROM range(20000) t(x);
    CREATE VIEW noise AS SELECT hash(i) >> 24 AS a, hash(-i) >> 24 AS b FROM range(99) t(i);
    CREATE TABLE trees AS FROM dmsql.ptree_build('noise', ['a', 'b']);
    COPY (SELECT 'ab'::BLOB) TO 'tiny.bil' (FORMAT blob)"""
MEMORY = "memory_limit|Out of Memory"
PAST = {
    "dbscan('endless', 'x', 1)": MEMORY,
    "pca('wide', 'v')": MEMORY,
    "bin('many', 'x', 2000000)": "bins must be",
    "mds('many', ['x', 'y'], metric := 'manhattan', landmarks := 100000)": MEMORY,
    f"cube('many', {[f'c{n}' for n in range(20)]})": "1,048,576 cuboids",
    "range_join('many', 'i', 'x', radius := 1e6)": f"max_rows|{MEMORY}",
    "knn_join('many', 'i', 'y', k := 100000)": f"max_rows|{MEMORY}",
    "outliers('many', 'y', k := 100000)": MEMORY,
    "agglomerative('many', 'y', 2)": MEMORY,
    "rock('many', 'i', 2, sample_size := 200000)": MEMORY,
    "frequent_itemsets('alike', 'b', 'item', 0.5)": f"max_rows|{MEMORY}",
    "association_rules('alike', 'b', 'item', 0.5)": f"max_rows|{MEMORY}",
    "sequential_patterns('alike', 'b', 'item', 'item', 0.5)": f"max_rows|{MEMORY}",
    f"search('words', 'body', '{'(' * 5000}a{')' * 5000}', syntax := 'boolean')": "50",
    "moving_average('apart', 'i', 'x', 2, fill := 'zero')": MEMORY,
    "forecast('many', 'i', 'y', 2000000000)": f"max_rows|{MEMORY}",
    "train('many', 'y', 'x')": "the most is 1000",
    "read_raster('tiny.bil', 'bil', 1000000, 1000000, 1)": "1,?000,?000,?000,?000",
    "ptree_count('trees', '99999989 * a > 88888883 * b')": "500,000 tree operations",
}


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    script = f"""
import json, os, resource, dmsql

resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (240, 240))
os.chdir({str(tmp_path_factory.mktemp("limits"))!r})
con, errors = dmsql.connect(config={{"max_temp_directory_size": "100MB"}}), {{}}
con.execute({TABLES!r})
for call in {list(PAST)!r}:
    try:
        con.execute(f"SELECT max(COLUMNS(*)) FROM dmsql.{{call}}").fetchall()
    except dmsql.Error as error:
        errors[call] = str(error).partition("LINE")[0]
print(json.dumps(errors))
"""
    return json.loads(run_python(script))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory so")
def test_each_is_refused_with_its_cause(errors):
    unexpected = {
        call[:80]: errors.get(call)
        for call, cause in PAST.items()
        if not re.search(cause, errors.get(call, ""))
    }
    assert unexpected == {}
