from tests.support import run_analysis


def test_topic_authorities(con):
    by_text, by_links, hijacked, shared = run_analysis(con, "topic_authorities")
    assert all(url.startswith("farm.") for url, _ in by_text)
    assert by_links[0][0] == "portal.example/"
    assert hijacked == [("dealer.example/", 1)]
    makers = [(f"{name}.example/", 0) for name in ("volta", "ampere", "ohm")]
    assert [(node, relevance) for node, _, relevance in shared] == makers


def test_layered_web(con):
    fronts, subjects, fields = run_analysis(con, "layered_web")
    assert all(url.endswith("/") for url, _, _ in fronts)
    assert sum(row[2] for row in subjects) == 600
    assert {row[1] for row in subjects} == {"physics", "biology", "clothing", "furniture"}
    assert [row[:3] for row in fields[:2]] == [("com", "commerce", 380), ("edu", "science", 190)]
    assert len(fields) == 4
