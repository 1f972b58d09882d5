dataset: yelp
near_twins: false  # only identical texts share a fold, to stay comparable with the papers
pool: six
# MetaLazy as its authors found best on this corpus.
metalazy_learner: extra_trees
metalazy_weighting: cosine
