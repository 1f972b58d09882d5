"""The six classifiers of the thesis, their grids, and the search over them."""
