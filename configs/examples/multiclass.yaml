# yaml-language-server: $schema=../evalpipe.schema.json
# A multi-class classifier: the predictions have a column of probabilities for each class.
task: multiclass
truth: data/digits/truth.csv
predictions: data/digits/predictions.csv
classes: [zero, one, two, three, four, five, six, seven, eight, nine]  # fixes the report's order
top_k: [1, 3]
images: data/digits/images  # <id>.png, for pictures of the worst mistakes

baselines: {fewer_examples: data/digits/baseline.csv}
slices: [ink]  # a column of the truth

criteria:
  - {metric: accuracy, min: 0.90}
  - {metric: top3_accuracy, min: 0.97}
  - {metric: recall, class: each, min: 0.75}
  - {metric: accuracy, slice: {ink: light}, min: 0.90}
  - {metric: accuracy, baseline: fewer_examples, min: 0}  # on the difference

declared:
  model: Multinomial logistic regression on 8 x 8 pixels, fitted on 200 digits
  intended_use: An example of a multi-class evaluation.
  dataset: >-
    360 of the 1,797 digits in scikit-learn's copy of UCI's Optical Recognition of Handwritten
    Digits data set (Alpaydin, 1998).
  labelling: The labels published with the data set, unchanged.
  separation: A seeded, stratified split by digit. No test digit was used for fitting.
  limitations: >-
    The same writers can occur on both sides of the split, so accuracy on new writers may be lower.
    The criteria are illustrative, set with the results known.
report: {title: Handwritten digit classifier}
