"""The worked analyses find what is planted in them."""

from tests.support import run_analysis


def test_crop_yield(con):
    rules, counts, quadrants = run_analysis(con, "crop_yield")
    (left,), (right,), confidence, lift = rules[0]
    assert left.startswith("greenness=45..")
    assert right.startswith("yield=135..")
    assert confidence > 0.9
    assert lift > 2
    assert not any(item.startswith("blue") for rule in rules for item in rule[0])
    (_, green), (_, green_but_poor) = counts
    assert green > 15000
    assert green_but_poor < 0.1 * green
    assert max(quadrants, key=lambda quadrant: quadrant[1])[0] == "0"


def test_similar_images(con):
    nearest, striped = run_analysis(con, "similar_images")
    assert sorted(picture for picture, _ in nearest) == [f"sea_{shot}" for shot in range(5)]
    assert striped == [
        (False, [f"sea_{shot}" for shot in range(5)]),
        (True, [f"forest_{shot}" for shot in range(5)]),
    ]
