"""The kinds of table: how each is made, and how its rows are computed again."""
