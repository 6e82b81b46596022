"""The table that this area's examples use."""

PEOPLE = {
    "people": """
        FROM (VALUES
            ('Ada', 'north', 23, 1900.0, 'no'), ('Ben', 'south', 31, 2600.0, 'no'),
            ('Cy', 'north', 35, NULL, 'yes'), ('Di', 'south', 38, 3400.0, 'no'),
            ('Ed', NULL, 44, 5200.0, 'yes'), ('Flo', 'north', 52, 4700.0, 'yes'),
            ('Gus', 'south', NULL, 3100.0, 'no'), ('Hal', 'north', 63, 6100.0, 'yes')
        ) t(name, region, age, income, owner)"""
}

PLANTS = {
    "plants": """
        FROM (VALUES
            ('a', 12, 4, 3), ('b', 15, 6, 2), ('c', 21, 7, 6), ('d', 24, 10, 4),
            ('e', 30, 11, 9), ('f', 34, 15, 5), ('g', 41, 16, 12), ('h', 47, 21, 8)
        ) t(plant, height, width, leaves)"""
}
