dataset: yelp
pool: six
# MetaLazy as its authors found best on this corpus.
metalazy_learner: extra_trees
metalazy_weighting: cosine
