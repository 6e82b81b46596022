"""Adult and Reuters-21578 as tables."""

import gzip
import html
import re
from pathlib import Path

import pyarrow as pa

from tests.support import data_file

ADULT_COLUMNS = (
    "age workclass fnlwgt education education_num marital_status occupation relationship race sex "
    "capital_gain capital_loss hours_per_week native_country income"
)
R8 = "acq", "crude", "earn", "grain", "interest", "money-fx", "ship", "trade"


def load_adult(con):
    """`adult_data` and `adult_test`, with NULL for what is unknown."""
    for part in ("data", "test"):
        con.execute(
            f"""CREATE TABLE adult_{part} AS
                SELECT * REPLACE (rtrim(income, '.') AS income)
                FROM read_csv(?, header := false, sep := ', ', nullstr := '?', names := ?)""",
            [data_file(f"clustering/adult.{part}.gz"), ADULT_COLUMNS.split()],
        )


def load_reuters(con):
    """`news`: the stories of the ModApte split that have exactly one topic."""
    stories = []
    for number in range(22):
        path = Path(data_file(f"text/reuters21578/reut2-{number:03}.sgm.gz"))
        content = gzip.decompress(path.read_bytes()).decode("latin-1")
        pattern = r'<REUTERS TOPICS="YES" LEWISSPLIT="(TRAIN|TEST)"(.*?)</REUTERS>'
        for split, story in re.findall(pattern, content, re.DOTALL):
            topics = re.findall("<D>(.*?)</D>", _inside("TOPICS", story))
            text = html.unescape(f"{_inside('TITLE', story)}\n{_inside('BODY', story)}")
            if len(topics) == 1:
                stories.append({"split": split, "topic": topics[0], "story": text})
    con.from_arrow(pa.Table.from_pylist(stories)).create("news")


def _inside(tag, story):
    return story.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
