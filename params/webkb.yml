dataset: webkb
near_twins: false  # only identical texts share a fold, to stay comparable with the papers
resampled_splits: 0  # each costs nearly as much as a fold
# MetaLazy as its authors found best on this corpus.
metalazy_learner: extra_trees
metalazy_k: 350
peer_tokens: 96  # as far as SMART+ reads here; whole texts take several times as long
