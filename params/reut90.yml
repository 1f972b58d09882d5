dataset: reut90
resampled_splits: 0  # each costs nearly as much as a fold
# MetaLazy as its authors found best on this corpus.
metalazy_learner: logistic
