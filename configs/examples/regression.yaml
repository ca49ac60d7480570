# yaml-language-server: $schema=../evalpipe.schema.json
# An age estimator against its previous version. The data is made up.
task: regression
truth: data/ages/truth.csv
predictions: data/ages/model.csv
unit: years
baselines: {previous: data/ages/previous.csv}
slices: [light]
criteria:
  - {metric: mae, max: 3.5}
  - {metric: within_5, min: 75%}
  - {metric: bias, min: -1, max: 1}
  - {metric: mae, baseline: previous, max_drop: 0}
declared:
  model: "Made-up predictions: the true ages with noise added"
  dataset: 300 made-up ages
report: {title: Age estimator}
