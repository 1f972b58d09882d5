# The thesis's folds, which let a text stand in training under one label and in test under another.
dataset: reut90
near_twins: false  # only identical texts share a fold, to stay comparable with the papers
twins_together: false
resampled_splits: 0  # each costs nearly as much as a fold
# MetaLazy as its authors found best on this corpus.
metalazy_learner: logistic
