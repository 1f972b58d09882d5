# The thesis's folds, which let a text stand in training under one label and in test under another.
dataset: reut90
twins_together: false
resampled_splits: 0  # each costs nearly as much as a fold
# MetaLazy as its authors found best on this corpus.
metalazy_learner: logistic
