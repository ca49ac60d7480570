# yaml-language-server: $schema=../evalpipe.schema.json
# Semantic segmentation: two folders of PNG label maps, paired by file name.
task: segmentation
truth: data/scenes/masks/truth
predictions: data/scenes/masks/predictions
# A pixel's value is its class's position in this list, from 0.
classes: [background, zero, one, two, three, four, five, six, seven, eight, nine]
ignore: 255  # the outline around each digit in the truth
images: data/scenes/images  # for pictures of the worst scenes

baselines: {one_threshold: data/scenes/masks/baseline}
metadata: data/scenes/conditions.csv  # label maps have no columns, so slices come from here
slices: [background]

criteria:
  - {metric: miou, min: 0.70}
  - {metric: iou, class: each, min: 0.35}
  - {metric: miou, slice: {background: noisy}, min: 0.65}
  - {metric: miou, baseline: one_threshold, min: 0}  # on the difference

declared:
  model: Blur, two thresholds and connected components, each classified by logistic regression
  intended_use: An example of a semantic segmentation evaluation.
  dataset: >-
    60 synthetic scenes holding 310 digits from UCI's Optical Recognition of Handwritten Digits
    data set (Alpaydin, 1998), with stray strokes and, in half of the scenes, noise.
  labelling: Maps are computed from where each digit was pasted. Classes are the data set's labels.
  separation: The classifier was fitted on 1,257 other digits, none of which is in a scene.
  limitations: >-
    The scenes are synthetic, and few digits are large. The scenes, the model's settings and the
    criteria were chosen together to illustrate a report, so this is not an independent test.
report: {title: Digit segmenter}
