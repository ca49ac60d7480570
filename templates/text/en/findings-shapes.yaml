angle_reading: The angles look misread. With `{line}` on `{side}`, {count} of {total} objects tried would have a clearly better box. The guess was not applied.
angle_unit: The angles of `{side}` reach {largest}, which does not fit `{line}`. Check whether they are degrees or radians.
area_against_box_with_scale: "Objects whose `area` cannot be that of their box: {count} of {total}, such as {area} for {box}. {scale} divides every distance by it. Mend it, or write `keypoint_area: box`."
corners_cross: 'Shapes of `{side}` whose sides cross, and which therefore match nothing: {count} of {total}. List the corners in order around the shape.'
gaussian_overlap: Ultralytics compares rotated boxes by the overlap of two Gaussians (ProbIoU). That is another metric, and its mAP is usually higher. Here IoU is that of the polygons.
iou_on_threshold: 'Detections with an IoU of exactly the threshold, which is no match: {count}. DOTA''s kit decides these by rounding error, so its value may differ.'
keypoint_area_from_box: The truth has no `area`, so OKS takes {share} of each box, as CrowdPose and Ultralytics do. COCO's figures use the mask's area, and are not comparable.
keypoint_layout: The pose lines could hold two or three numbers a keypoint. They were read as `{line}`, since the third numbers are not 0, 1 or 2. State `kpt_shape`.
keypoint_names_differ: 'The predictions list the truth''s keypoints in another order: {names}. They were compared by position.'
keypoint_order: 'The keypoints look out of order. These predicted points, counted from 1, lie on other keypoints of the truth: {moves}. Their mean similarity is {now}, and would be {then}. Write them in the truth''s order; check left and right.'
keypoints_at_origin: 'Predicted keypoints at (0, 0): {count}. Some tools write that for a point of low confidence. Each was scored as a point in the image''s corner.'
keypoints_look_normalized: 'The keypoints of `{side}` lie within about 0..1, but are read as pixels. If boxes and keypoints are normalised, add `normalized: true`.'
keypoints_without_flags: 'The truth has no visibility flags. Keypoints at (0, 0) or with a negative coordinate, taken as not labelled: {count}.'
nothing_matched_with_poses: "No pose matches any object. Check the scale, the order of the keypoints and the classes."
num_keypoints_differs: 'Objects for which `num_keypoints` and the flags disagree on whether any keypoint is labelled: {count}. As in pycocotools, `num_keypoints` decides which are ignored.'
objects_without_keypoints: 'Objects without keypoints, which need not be found: {count}.'
outside_image_with_poses: "Poses of `{side}` with a keypoint outside their image: {count} of {total}. They were not clipped."
pose_without_area: 'Objects with keypoints but an area of 0, which only an exact pose can match: {count}.'
results_partly_boxed: Only {count} results have a `bbox`. As in pycocotools, the first result decides whether boxes give the size bands; a result without one is sized by its keypoints.
sigmas_assumed: The truth does not name its 17 keypoints. They were taken for COCO's person, and given its sigmas.
sigmas_in_data_yaml: "The data set states other sigmas in `kpt_oks_sigmas`. OKS uses the config's `sigmas`."
sigmas_not_read: "The file of `{source}` has `kpt_oks_sigmas`, but COCO's sigmas were used. Name it as `truth`, or copy them to `sigmas`."
sigmas_of_person: 'The default sigmas are those of COCO''s person, but the truth names other keypoints: {names}. Give the skeleton''s own `sigmas`.'
skeletons_differ: 'Categories that name their keypoints otherwise than the first: {classes}. One list of sigmas serves all, and errors are pooled by position.'
