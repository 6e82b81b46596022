from tests.support import run_analysis


def test_keyword_associations(con):
    terms, kinds = run_analysis(con, "keyword_associations")
    assert [row[:2] for row in terms] == [(["leak"], ["pump"]), (["pump"], ["leak"])]
    assert [row[:2] for row in kinds] == [
        (["electrical"], ["wet weather"]),
        (["wet weather"], ["electrical"]),
    ]


def test_document_taxonomy(con):
    classes, shelves = run_analysis(con, "document_taxonomy")
    assert [row[3] for row in shelves] == [60] * 4
    subjects = {topic: subject for subject, _, topic, _ in shelves}
    assert subjects["birds"] == subjects["fish"] != subjects["banks"] == subjects["shares"]
    names = {tuple(path): set(name) for path, _, name in classes}
    assert names[tuple(subjects["banks"])] < {"money", "price", "profit", "market"}
    birds = next(shelf for _, shelf, topic, _ in shelves if topic == "birds")
    assert names[tuple(birds)] < {"wing", "nest", "feather", "beak", "song", "egg"}
