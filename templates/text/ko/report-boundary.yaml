settings:
  boundary: "경계 IoU"
  overlap: "두 마스크의 IoU"
setting_values:
  mask_and_boundary: "마스크 IoU와 경계 IoU 중 작은 값. 경계 IoU는 마스크 가장자리에서 이미지 대각선의 2% 이내인 띠끼리 비교한 값"
by_boundary_iou: "경계 IoU로 매칭"
