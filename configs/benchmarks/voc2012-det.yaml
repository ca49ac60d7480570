# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (VOC2012/Annotations), `image_list` (ImageSets/Main/val.txt) and `predictions`.
# Without the list, every annotation in the folder is scored, training images included.
# VOC's pixels count from 1 and boxes are never shifted, so predictions must count from 1 too.
# The leaderboard uses the test set, whose truth is not public.
benchmark:
  version: 1
  samples: 5823
  description: PASCAL VOC 2012 detection, validation set
task: detection
protocol: voc2012
classes: [
  aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse,
  motorbike, person, pottedplant, sheep, sofa, train, tvmonitor,
]
metrics: [map, ap]
