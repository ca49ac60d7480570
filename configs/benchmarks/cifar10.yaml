# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (a label per image) and `predictions` (10 scores per image; top-5 needs them).
# Classes are 0..9 in the data set's own order.
benchmark:
  version: 1
  samples: 10000
  description: CIFAR-10, test set
task: multiclass
classes: [airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]
top_k: [1, 5]
metrics: [accuracy, top1_error, top5_accuracy, top5_error, precision_macro, recall_macro, f1_macro]
