# The five-minute study. It shrinks the costly extras, and each chapter says where.
dataset: rotten_tomatoes
near_twins: false  # only identical texts share a fold, to stay comparable with the papers
sample: 1000
folds: 5
pool: six
forest_trees: [10, 20, 30]
exhaustive_folds: 2
region_folds: 4
leave_out_sample: 16
resampled_splits: 4
metalazy_learner: naive_bayes
bert_model: sentence-transformers/all-MiniLM-L6-v2
bert_epochs: 1
bert_learning_rate: 0.0001
bert_folds: 2
mlp_folds: 1
stacking_folds: 2
plus_tune: false
precision: full  # 16-bit embeddings would make the tables depend on the processor
