# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (a label per image) and `predictions` (100 scores per image; top-5 needs them).
# Classes are the fine labels, 0..99 in the data set's own order, and not the 20 coarse ones.
benchmark:
  version: 1
  samples: 10000
  description: CIFAR-100 fine labels, test set
task: multiclass
classes: {path: classes/cifar100.csv, value: value, name: name}
top_k: [1, 5]
metrics: [accuracy, top1_error, top5_accuracy, top5_error, precision_macro, recall_macro, f1_macro]
