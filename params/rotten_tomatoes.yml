dataset: rotten_tomatoes
