# A corpus of the TD-BERT paper, with its models.
dataset: industry_sector
near_twins: false  # only identical texts share a fold, to stay comparable with the papers
embedding_models:
  - google-bert/bert-base-multilingual-cased
  - distilbert/distilbert-base-multilingual-cased
td_sample: null
