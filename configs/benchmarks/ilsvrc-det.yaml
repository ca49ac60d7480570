# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (Annotations/DET/val), `image_list` (ImageSets/DET/val.txt), `predictions` and
# `blacklist` (the kit's validation blacklist; without it the scores differ from the kit's).
# Classes are the kit's ids, 1..200; the XML files name them by WordNet id.
# The kit's submission file and blacklist refer to an image by its index in val.txt.
# The challenge ranked entries by the number of classes won; its kit prints mean and median AP.
benchmark:
  version: 1
  samples: 20121
  needs_blacklist: true
  description: ImageNet (ILSVRC2014) detection, validation set
task: detection
protocol: imagenet
classes: {path: classes/ilsvrc-det.csv, value: value, name: name, alias: alias}
metrics: [map, median_ap, ap]
