settings:
  boundary: "Boundary IoU"
  overlap: "IoU of a pair"
setting_values:
  mask_and_boundary: "the smaller of mask IoU and Boundary IoU, which compares the bands within 2% of the image's diagonal of each mask's edge"
by_boundary_iou: "Matched by Boundary IoU"
