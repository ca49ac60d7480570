# yaml-language-server: $schema=../evalpipe.schema.json
# A binary classifier: one score per case, a threshold, and a weaker model to compare with.
task: binary
truth: data/breast_cancer/truth.csv
predictions: data/breast_cancer/predictions.csv
positive: malignant
threshold: 0.5
operating_points: [{specificity: 0.95}]

baselines: {two_features: data/breast_cancer/baseline.csv}
slices: [{column: mean_radius, bins: [13, 15]}]  # a numeric column of the truth, cut in three

criteria:
  - {metric: roc_auc, min: 0.97}
  - {metric: recall, min: 0.90}
  - {metric: specificity, min: 0.95}
  - {metric: roc_auc, baseline: two_features, min: 0}  # on the difference

declared:
  model: Logistic regression on 30 standardised features of cell nuclei
  intended_use: An example of a binary evaluation. Not for clinical use.
  dataset: >-
    228 of the 569 cases in UCI's Breast Cancer Wisconsin (Diagnostic) data set
    (Wolberg, Street and Mangasarian, 1995).
  labelling: The diagnoses published with the data set, unchanged.
  separation: A seeded, stratified split. The scaler and model were fitted on the other 341 cases.
  threshold_source: The conventional 0.5, not tuned.
  limitations: >-
    One source and no external test set. Few malignant cases have a small mean radius, so recall
    in that slice is very uncertain. The criteria are illustrative, set with the results known.
report: {title: Breast cancer classifier}
