dataset: stanford
near_twins: false  # only identical texts share a fold, to stay comparable with the papers
pool: six
exhaustive_folds: 10
region_folds: 10
bert_folds: 10
bert_epochs: 3
stacking_folds: 10
# MetaLazy as its authors found best on this corpus.
metalazy_learner: logistic
metalazy_k: 100
