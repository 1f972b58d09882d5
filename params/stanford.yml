dataset: stanford
pool: six
exhaustive_folds: 10
metalazy_k: 100  # the best setting of MetaLazy's authors on this corpus
bert_folds: 10
bert_epochs: 3
stacking_folds: 10
