# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (VOC2012/SegmentationClass), `image_list` (ImageSets/Segmentation/val.txt) and
# `predictions` (PNG label maps of 0..20). The truth folder also holds the training images.
# The background is one of the 21 classes in the mean, as in the development kit.
# The leaderboard uses the test set, whose truth is not public.
benchmark:
  version: 1
  samples: 1449
  description: PASCAL VOC 2012 semantic segmentation, validation set
task: segmentation
classes: [
  background,
  aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse,
  motorbike, person, pottedplant, sheep, sofa, train, tvmonitor,
]
ignore: 255  # void: object outlines and unlabelled regions
metrics: [miou, pixel_accuracy, mean_class_accuracy, fwiou, iou]
