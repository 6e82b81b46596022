"""The table behind this area's examples."""

SALES = {
    "sales": """
        FROM (VALUES
            ('Europe', 'France', 'TV', 30), ('Europe', 'France', 'computer', 140),
            ('Europe', 'Spain', 'TV', 50), ('Europe', 'Spain', 'computer', 100),
            ('America', 'Canada', 'TV', 120), ('America', 'Canada', 'computer', 560)
        ) t(region, country, item, units)"""
}
