tasks:
  keypoints: Keypoint detection
  rotated_detection: Rotated object detection
protocols:
  dota: DOTA v1.0
  coco_keypoints: COCO keypoints
protocol_rules:
  dota: Under DOTA v1.0's rules, detections go in order of score, and each goes to the object of its class that it overlaps most; if that is taken, it is a false positive. The IoU must be above the threshold. Difficult objects are ignored. AP is the mean interpolated precision at 11 recall levels. Equal scores keep file order.
  coco_keypoints: Under COCO's rules, detections go in order of score, and each takes the free object of its class with the highest OKS. A detection on a crowd, or on an object without keypoints, is ignored. AP is the mean interpolated precision at 101 recall levels. Equal scores go by image, then file order.
task_rules:
  rotated_detection: IoU is that of the two polygons, which are never clipped or made rectangular. Every image is scored, with or without detections. A class without objects has no AP (n/a) and is outside the mean. AP uses all scores; the score threshold applies only to counts.
  keypoints: A keypoint at distance d has the similarity exp(−d² / (8 × sigma² × area)). Object keypoint similarity (OKS) is its mean over the truth's labelled keypoints, hidden or visible. An OKS equal to the threshold is a match. Every image is scored. A class without objects has no AP (n/a) and is outside the mean. AP uses all scores; the score threshold applies only to counts.
settings:
  sigmas: Sigmas
  keypoint_area: Area for OKS
  iou_keypoints: OKS thresholds
  counts_iou_keypoints: OKS for counts and errors
topics:
  keypoints: Error by keypoint
exhibits:
  keypoint_errors: Distance from the truth in the {poses} poses matched at OKS {oks}, over all scores. Objects that were missed are not in it.
  keypoint_spread: 'Each keypoint''s error in the matched poses: the median, the quartiles, and the 5th and 95th percentiles.'
columns:
  keypoint: Keypoint
  sigma: Sigma
  keypoints_compared: Points
  mean_error: Mean error (px)
  median_error: Median error (px)
  similarity: Mean similarity
  keypoint_error: Error (px)
at_iou_keypoints: OKS {iou}
iou_threshold_keypoints: OKS threshold
figure_ap_by_iou_keypoints: mAP against the OKS threshold.
figure_class_pr_keypoints: Each class's precision (up) against recall (across), from 0 to 1, at OKS {iou}.
errors_intro_keypoints: Errors over all scores at OKS {iou}, where mAP is {map}, in the six kinds of TIDE (Bolya et al., 2020). Each gain comes from mending one kind alone, so the gains do not add up.
figure_pr_keypoints: Interpolated precision against recall at OKS {iou}, averaged over classes.
error_meanings:
  background_keypoints: On no object (OKS up to 0.1)
  localisation_keypoints: The right class, but too low an OKS
  both_keypoints: The wrong class and too low an OKS
