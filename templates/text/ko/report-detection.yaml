topics:
  froc: "이미지당 오검출"
  whole_images: "이미지 단위 판정"
exhibits:
  froc: "FROC 곡선: 이미지당 오검출 수에 따른 최고 재현율. 모든 클래스를 합산했으며 매칭 임계값은 {iou}입니다."
  froc_points: "FROC 점수에서 평균하는 일곱 지점의 재현율"
  image_confusion_objects: "이미지 수. 객체가 있으면 NG(양성)이며, 점수 임계값 이상인 검출이 하나라도 있으면 NG로 판정합니다."
  image_confusion_pixels: "이미지 수. 전경({classes}) 픽셀이 하나라도 있으면 NG(양성)입니다."
  image_roc_objects: "가장 높은 검출 점수로 그린 이미지 단위 ROC 곡선."
  image_roc_pixels: "전경으로 예측한 픽셀 수로 그린 이미지 단위 ROC 곡선."
columns:
  tested_model: "시험 모델"
  true_decision: "정답"
  predicted_ng: "NG(+) 판정"
  predicted_ok: "OK(−) 판정"
object_slices: "하위 집단에 속하지 않는 객체와 그 객체에 매칭된 검출은 무시합니다. 이미지 수는 해당 객체가 있는 이미지만 센 것이며, 오검출은 모든 이미지에서 셉니다. 매칭되지 않은 검출은 크기로 나눈 경우가 아니면 모든 하위 집단에 포함됩니다. 면적이 구간 경계와 같으면 COCO처럼 양쪽 구간에 모두 속합니다."
