# The resolved config. Paths start from the data root that manifest.json records.
task: detection
truth: {path: data/scenes/truth.json}
predictions: {path: data/scenes/detections.json}
name: detection
protocol: coco
score_threshold: 0.5
compare_protocols: [voc2007, voc2012, imagenet]
images: data/scenes/images
baselines:
  one_threshold: {path: data/scenes/detections_baseline.json}
slices:
- {column: background}
criteria:
- {metric: map, min: 0.6}
- {metric: map50, min: 0.7}
- {metric: ap, min: 0.4, class: each}
- metric: map
  min: 0.55
  slice: {background: noisy}
- {metric: map, min: 0.0, baseline: one_threshold}
diagnostics: true
declared: {model: 'Blur, two thresholds and connected components, each classified by logistic regression',
  intended_use: An example of a detection evaluation., dataset: '60 synthetic scenes holding 310 digits
    from UCI''s Optical Recognition of Handwritten Digits data set (Alpaydin, 1998), with stray strokes
    and, in half of the scenes, noise.', labelling: Boxes are computed from where each digit was pasted.
    Classes are the data set's labels., separation: 'The classifier was fitted on 1,257 other digits,
    none of which is in a scene.', threshold_source: 'The conventional 0.5, not tuned.', limitations: 'The
    scenes are synthetic, and few digits are large. The scenes, the model''s settings and the criteria
    were chosen together to illustrate a report, so this is not an independent test.'}
report: {title: Digit detector}
