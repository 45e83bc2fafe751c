r"""Reference tables as LaTeX, for ``\usepackage{booktabs,longtable}``."""
