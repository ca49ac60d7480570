topics:
  froc: "False positives per image"
  whole_images: "Decisions for whole images"
exhibits:
  froc: "FROC curve: the highest recall for each number of false positives per image, with all classes pooled and a match threshold of {iou}."
  froc_points: "Recall at the seven rates that the FROC score averages"
  image_confusion_objects: "Number of images. An image is NG (positive) if it has an object, and is predicted NG if any detection reaches the score threshold."
  image_confusion_pixels: "Number of images. An image is NG (positive) if it has any pixel of the foreground: {classes}."
  image_roc_objects: "ROC curve for whole images, scored by their highest detection."
  image_roc_pixels: "ROC curve for whole images, scored by their number of predicted foreground pixels."
columns:
  tested_model: "Model"
  true_decision: "Ground truth"
  predicted_ng: "Predicted NG (+)"
  predicted_ok: "Predicted OK (−)"
object_slices: "Objects outside a slice are ignored, and so are the detections matched to them. The images counted are those with an object in the slice, but false positives come from all images. An unmatched detection counts in every slice, unless the slices are by size. As in COCO, an area on the edge of two bins is in both."
