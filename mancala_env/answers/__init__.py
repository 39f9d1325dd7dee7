"""Sets of solved positions: books, suites and datasets."""
