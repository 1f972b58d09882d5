# A corpus of the TD-BERT paper, with its models.
dataset: industry_sector
embedding_models:
  - google-bert/bert-base-multilingual-cased
  - distilbert/distilbert-base-multilingual-cased
td_sample: null
