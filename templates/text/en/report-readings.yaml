setting_values:
  keypoint_area_field: "the truth's 'area' field"
  keypoint_area_box: "a share of the box"
  sigmas_coco: "COCO's, for a person"
box_readings:
  corners: "four corners"
  normalized: "normalised"
  degrees: "angle in degrees"
  radians: "angle in radians"
  clockwise: "clockwise"
  counterclockwise: "counterclockwise"
