dataset: rotten_tomatoes
near_twins: false  # only identical texts share a fold, to stay comparable with the papers
