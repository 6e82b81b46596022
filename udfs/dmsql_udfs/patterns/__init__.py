"""Frequent itemsets, rules, sequential patterns, plans and process logs."""
