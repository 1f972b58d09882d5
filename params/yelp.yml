dataset: yelp
