"""The tables that the examples of the clustering functions use."""

SHOPS = {
    "shops": """
        FROM (VALUES
            ('a', 1, 1), ('b', 2, 1), ('c', 1, 3), ('d', 3, 2), ('e', 2, 4),
            ('f', 9, 8), ('g', 11, 9), ('h', 10, 12), ('i', 12, 11),
            ('j', 20, 2), ('k', 21, 4), ('l', 23, 1)
        ) t(shop, x, y)"""
}

ANIMALS = {
    "animals": """
        FROM (VALUES
            ('cat', 'fur', 'land', 'live', 'meat'), ('cow', 'fur', 'land', 'live', 'plants'),
            ('fox', 'fur', 'land', 'live', 'both'), ('otter', 'fur', 'water', 'live', 'meat'),
            ('cod', 'scales', 'water', 'eggs', 'meat'), ('carp', 'scales', 'water', 'eggs', 'both'),
            ('pike', 'scales', 'water', 'eggs', NULL), ('bee', 'chitin', 'air', 'eggs', 'nectar')
        ) t(animal, cover, home, young, diet)"""
}
