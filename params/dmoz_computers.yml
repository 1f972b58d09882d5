dataset: dmoz_computers
resampled_splits: 0  # each costs nearly as much as a fold
