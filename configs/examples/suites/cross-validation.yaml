# yaml-language-server: $schema=../../evalpipe.schema.json
# Five-fold cross-validation. Each case is scored by the model that was fitted without its fold.
name: breast-cancer-cv
task: binary
truth: ../data/cross_validation/truth.csv
predictions: ../data/cross_validation/predictions.csv
positive: malignant
baselines: {two_features: ../data/cross_validation/baseline.csv}
folds: {column: fold}
criteria:
  - {metric: roc_auc, min: 0.97}                # on the mean over the folds
  - {metric: recall, min: 0.85, over: each}     # in every fold
  - {metric: roc_auc, baseline: two_features, min: 0}
report: {title: "Breast cancer classifier, cross-validated"}
