# Bank customers' questions in 77 classes, scored on the authors' own split, as its paper does.
dataset: banking77
resampled_splits: 0  # they would mix the test part into the training documents
