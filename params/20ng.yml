dataset: 20ng
near_twins: false  # only identical texts share a fold, to stay comparable with the papers
resampled_splits: 0  # each costs nearly as much as a fold
# MetaLazy as its authors found best on this corpus.
metalazy_learner: logistic
