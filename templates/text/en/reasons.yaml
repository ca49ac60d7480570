# Why a value or an interval is undefined.
class_absent: the class occurs in neither truth nor predictions
custom: the custom metric gave no value
empty_slice: the slice has no samples
iou_not_used: this IoU threshold is not among those used
never_predicted: the class is never predicted
no_detections: no detection reaches the score threshold
no_image_sizes: boxes are normalised and image sizes are unknown
no_large_objects: no large objects
no_matches: no detection is matched
no_medium_objects: no medium objects
no_negatives: the truth has no negatives
no_objects: the truth has no objects
no_pixels: no pixel is scored
no_positives: the truth has no positives
no_predicted_negatives: nothing is predicted negative
no_predicted_positives: nothing is predicted positive
no_samples: no samples
no_score_threshold: scores are not in [0, 1] and no score_threshold is set
no_scores: the predictions are labels without scores
no_small_objects: no small objects
no_spread: the standard error is zero, so this sample cannot show the uncertainty
no_threshold: scores are raw and no threshold is set
class_not_tested: the test set has no sample of this class; add some, or map it to null in class_map
no_truth: the class has no truth
no_weight: no class with a value has a weight
not_probabilities: scores are raw, not probabilities
one_class_only: the truth or the predictions hold only one class
extreme_value: a minimum or maximum has no confidence interval
sample_too_small: the test set is too small to rule out failures that it lacks
straddles: the interval lies on both sides of the limit
too_few: too few samples to estimate an interval
