# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (VOC2007/Annotations), `image_list` (ImageSets/Main/test.txt) and `predictions`.
# Without the list, every annotation in the folder is scored, training images included.
# VOC's pixels count from 1 and boxes are never shifted, so predictions must count from 1 too.
# AP is the 11-point mean, which cannot be compared with the all-point AP of VOC 2010 and later.
benchmark:
  version: 1
  samples: 4952
  description: PASCAL VOC 2007 detection, test set
task: detection
protocol: voc2007
classes: [
  aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse,
  motorbike, person, pottedplant, sheep, sofa, train, tvmonitor,
]
metrics: [map, ap]
