setting_values:
  keypoint_area_field: "정답의 'area' 필드"
  keypoint_area_box: "박스 넓이의 일정 비율"
  sigmas_coco: "COCO의 사람 기준값"
box_readings:
  corners: "네 꼭짓점"
  normalized: "정규화 좌표"
  degrees: "각도 단위 도"
  radians: "각도 단위 라디안"
  clockwise: "시계 방향"
  counterclockwise: "반시계 방향"
