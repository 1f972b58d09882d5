dataset: stanford_svmlight
