# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (a label per image) and `predictions` (1,000 scores per image; top-5 needs them).
# Classes are 0..999 in sorted WordNet id order; a label may also be the WordNet id itself.
# The development kit numbers its classes 1..1000 in another order, so convert its ground-truth
# file to WordNet ids first. The 2015 kit also leaves out 1,762 blacklisted images; this keeps all.
benchmark:
  version: 1
  samples: 50000
  description: ImageNet (ILSVRC2012) classification, validation set
task: multiclass
# A name is the synset's first lemma, but for 134, 264, 517 and 639, where that is not unique.
classes: {path: classes/imagenet-1k.csv, value: value, name: name, alias: alias}
top_k: [1, 5]
metrics: [accuracy, top1_error, top5_accuracy, top5_error, precision_macro, recall_macro, f1_macro]
