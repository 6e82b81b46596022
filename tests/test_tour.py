from tests.support import run_analysis


def test_the_tour_finds_what_its_captions_say(con):
    cube, rollup, aoi, rings, nearest, inner, pixels, found, links = run_analysis(con, "tour")
    assert len(cube) == 12
    assert cube[-1][2] == rollup[-1][2]
    assert [row[:3] for row in aoi] == [("north", "[40, 60)", 600), ("south", "[20, 40)", 600)]
    assert rings == [(-1, 2, 9), (0, 199, 3), (1, 99, 1)]
    assert [row[-1] for row in nearest] == [1, 2, 3]
    assert inner == [(99,)]
    assert [count for _, count in pixels] == [128 * 128, 3 * 128 * 64]
    assert [page for _, page, _ in found] == ["brewing", "growing"]
    assert (links[0], links[-1]) == (("brewing", 0, 0.5), ("blog", 0.5, 0))
