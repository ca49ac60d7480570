# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth: {path: gtFine/val}` and `predictions: {path: ...}`, as mappings so that they merge
# with the ones below. Predictions are PNG label maps of train ids (0..18), at the truth's size.
# The official scripts want label ids instead: for such files, give `predictions` this `label_map`.
# They also report IoU by category and instance-weighted iIoU, which are not computed here.
benchmark:
  version: 1
  samples: 500
  description: Cityscapes semantic segmentation, validation set (fine annotations)
task: segmentation
classes: [
  road, sidewalk, building, wall, fence, pole, traffic light, traffic sign, vegetation, terrain,
  sky, person, rider, car, truck, bus, train, motorcycle, bicycle,
]
truth:
  suffix: _gtFine_labelIds
  label_map: {  # label id to train id
    -1: 255, 0: 255, 1: 255, 2: 255, 3: 255, 4: 255, 5: 255, 6: 255, 7: 0, 8: 1, 9: 255, 10: 255,
    11: 2, 12: 3, 13: 4, 14: 255, 15: 255, 16: 255, 17: 5, 18: 255, 19: 6, 20: 7, 21: 8, 22: 9,
    23: 10, 24: 11, 25: 12, 26: 13, 27: 14, 28: 15, 29: 255, 30: 255, 31: 16, 32: 17, 33: 18,
  }
predictions:
  suffix: _leftImg8bit
ignore: 255
metrics: [miou, pixel_accuracy, mean_class_accuracy, iou]
