# 지표의 이름과 정의. 시험 유형별 항목이 공통 항목보다 우선한다.

shared:
  tp:
    label: "TP"
    definition: "진양성(TP): 해당 클래스의 표본을 그 클래스로 예측한 수."
  fp:
    label: "FP"
    definition: "위양성(FP): 다른 클래스의 표본을 해당 클래스로 예측한 수."
  tn:
    label: "TN"
    definition: "진음성(TN): 다른 클래스의 표본을 해당 클래스가 아니라고 예측한 수."
  fn:
    label: "FN"
    definition: "위음성(FN): 해당 클래스의 표본을 다른 클래스로 예측한 수."
  accuracy:
    label: "정확도"
    definition: "클래스를 올바르게 예측한 표본의 비율."
  precision:
    label: "정밀도"
    definition: "양성으로 예측한 것 중 실제 양성의 비율. 진양성 / (진양성 + 위양성)."
  recall:
    label: "재현율"
    definition: "실제 양성 중 양성으로 예측한 비율. 진양성 / (진양성 + 위음성)."
  f1:
    label: "F1 점수"
    definition: "정밀도와 재현율의 조화평균. 2 × 진양성 / (2 × 진양성 + 위양성 + 위음성)."
  specificity:
    label: "특이도"
    definition: "실제 음성 중 음성으로 예측한 비율. 진음성 / (진음성 + 위양성)."
  fpr:
    label: "위양성률"
    definition: "실제 음성 중 양성으로 잘못 예측한 비율. 1 - 특이도."
  npv:
    label: "음성 예측도"
    definition: "음성으로 예측한 것 중 실제 음성의 비율. 진음성 / (진음성 + 위음성)."
  balanced_accuracy:
    label: "균형 정확도"
    definition: "정답에 나타난 클래스의 재현율 평균."
  mcc:
    label: "매튜스 상관계수"
    definition: "정답과 예측 사이의 상관계수(-1~1)."
  kappa:
    label: "코헨 카파"
    definition: "우연히 일치할 확률을 보정한, 정답과 예측의 일치도."
  roc_auc:
    label: "ROC AUC"
    definition: "수신자 조작 특성(ROC) 곡선 아래 넓이. 양성 표본의 점수가 음성 표본보다 높을 확률이며, 동점은 0.5로 계산한다."
  average_precision:
    label: "평균 정밀도(AP)"
    definition: "정밀도-재현율 곡선 아래 넓이. 각 점수에서의 정밀도 × 재현율 증가분을 보간 없이 더한다."
  log_loss:
    label: "로그 손실"
    definition: "정답 클래스에 부여한 확률에 음의 자연로그를 취해 평균한 값."
  brier:
    label: "브라이어 점수"
    definition: "확률의 평균 제곱 오차. 다중 분류에서는 모든 클래스에 대해 합산한다."
  ece:
    label: "기대 보정 오차(ECE)"
    definition: "15개 등간격 구간에서 구한 예측 확률과 실제 빈도 차이의 가중 평균."
  case_dice:
    label: "증례별 Dice"
    definition: "정답 마스크와 예측 마스크가 겹친 크기의 2배를 두 마스크 크기의 합으로 나눈 값. 증례마다 구해 평균한다."
  hd:
    label: "HD (mm)"
    definition: "하우스도르프 거리. 한쪽 마스크의 경계점에서 다른 쪽 경계까지의 최대 거리를 증례마다 구해 평균한다."
  hd95:
    label: "HD95 (mm)"
    definition: "95% 하우스도르프 거리. 두 마스크 경계 사이 거리의 95백분위수(선형 보간)를 증례마다 구해 평균한다. 산출 방식은 시험 방법에 적는다."
  assd:
    label: "ASSD (mm)"
    definition: "평균 대칭 표면 거리. 양쪽 경계점에서 다른 쪽 경계까지의 평균 거리를 증례마다 구해 평균한다."
  nsd:
    label: "NSD"
    definition: "정규화 표면 거리. 양쪽 경계점 중 다른 쪽 경계까지의 거리가 허용 오차 이하인 비율을 증례마다 구해 평균한다."
  mean_case_dice:
    label: "평균 증례별 Dice"
    definition: "배경을 빼고, 정답이나 예측에 나타난 클래스의 증례별 Dice 평균."
  mean_hd95:
    label: "평균 HD95 (mm)"
    definition: "배경을 빼고, 정답이나 예측에 나타난 클래스의 95% 하우스도르프 거리 평균."
  mean_assd:
    label: "평균 ASSD (mm)"
    definition: "배경을 빼고, 정답이나 예측에 나타난 클래스의 평균 대칭 표면 거리를 평균한 값."
  mean_nsd:
    label: "평균 NSD"
    definition: "배경을 빼고, 정답이나 예측에 나타난 클래스의 정규화 표면 거리 평균."
  lr_positive:
    label: "양성 우도비"
    definition: "재현율 / (1 - 특이도). 양성 예측이 실제 양성일 오즈를 몇 배로 바꾸는지 나타낸다."
  lr_negative:
    label: "음성 우도비"
    definition: "(1 - 재현율) / 특이도. 음성 예측이 실제 양성일 오즈를 몇 배로 바꾸는지 나타낸다."
  fnr:
    label: "위음성률"
    definition: "실제 양성 중 음성으로 잘못 예측한 비율. 1 - 재현율."
  selection_rate:
    label: "양성 판정률"
    definition: "전체 표본 중 양성으로 예측한 비율."
  calibration_slope:
    label: "보정 기울기"
    definition: "정답을 점수의 로짓에 로지스틱 회귀한 기울기. 1이 이상적이며, 1보다 작으면 예측 위험도가 지나치게 극단적이다."
  calibration_intercept:
    label: "보정 절편"
    definition: "기울기를 1로 고정하고 정답을 점수의 로짓에 로지스틱 회귀한 절편. 0이 이상적이며, 0보다 작으면 위험도를 실제보다 높게 예측한다."
  best_f1:
    label: "최고 F1"
    definition: "모든 임계값 중 가장 높은 F1. 임계값은 시험 데이터에서 선택한다."
  kappa_quadratic:
    label: "이차 가중 카파"
    definition: "우연 일치를 보정한 일치도. 오류마다 등급 차이의 제곱만큼 가중치를 둔다."
  kappa_linear:
    label: "선형 가중 카파"
    definition: "우연 일치를 보정한 일치도. 오류마다 등급 차이만큼 가중치를 둔다."
  mae:
    label: "평균 절대 오차"
    definition: "정답 등급과 예측 등급 차이의 절댓값 평균. 등급이 이름이면 이웃한 등급의 차이를 1로 계산한다."
  within_one_grade:
    label: "한 등급 이내 일치율"
    definition: "예측이 정답 등급에서 한 단계 이내인 표본의 비율."
  subset_accuracy:
    label: "완전 일치율"
    definition: "모든 레이블을 맞힌 표본의 비율."
  hamming_loss:
    label: "해밍 손실"
    definition: "모든 표본의 모든 레이블 중 잘못 예측한 비율."
  f1_samples:
    label: "표본별 F1"
    definition: "표본마다 구한 F1의 평균. 정답 레이블이 없는 표본은 0으로 계산한다."

  fppi:
    label: "이미지당 오검출"
    definition: "점수 임계값에서의 이미지당 오검출 수. 객체가 없는 이미지도 포함한다."
  froc:
    label: "FROC 점수"
    definition: "이미지당 오검출 1/8, 1/4, 1/2, 1, 2, 4, 8개에서 얻는 최고 재현율의 평균. 모든 클래스를 합산한다."
  image_recall:
    label: "이미지 재현율"
    definition: "객체가 있는 이미지 중 모델이 위치와 관계없이 무엇이든 검출한 이미지의 비율."
  image_fnr:
    label: "이미지 미검률"
    definition: "객체가 있는 이미지 중 모델이 아무것도 검출하지 않은 이미지의 비율."
  image_specificity:
    label: "이미지 특이도"
    definition: "객체가 없는 이미지 중 모델이 아무것도 검출하지 않은 이미지의 비율."
  image_fpr:
    label: "이미지 과검률"
    definition: "객체가 없는 이미지 중 모델이 무엇이든 검출한 이미지의 비율."
  image_precision:
    label: "이미지 정밀도"
    definition: "검출이 있는 이미지 중 실제로 객체가 있는 이미지의 비율."
  image_accuracy:
    label: "이미지 정확도"
    definition: "객체의 유무를 모델이 올바르게 판정한 이미지의 비율."
  image_f1:
    label: "이미지 F1"
    definition: "이미지 정밀도와 이미지 재현율의 조화 평균."
  image_roc_auc:
    label: "이미지 ROC AUC"
    definition: "객체가 있는 이미지의 점수가 없는 이미지의 점수보다 높을 확률. 이미지의 점수는 가장 높은 검출 점수이며, 레이블 맵에서는 전경으로 예측한 픽셀 수이다."
multilabel:
  tp:
    label: "TP"
    definition: "진양성: 해당 레이블이 있고, 있다고 예측한 표본 수."
  fp:
    label: "FP"
    definition: "위양성: 해당 레이블이 없는데 있다고 예측한 표본 수."
  tn:
    label: "TN"
    definition: "진음성: 해당 레이블이 없고, 없다고 예측한 표본 수."
  fn:
    label: "FN"
    definition: "위음성: 해당 레이블이 있는데 없다고 예측한 표본 수."

detection:
  map:
    label: "mAP"
    definition: "평균 정밀도(AP)를 객체가 있는 클래스와 프로토콜의 IoU(교집합 / 합집합) 임계값에 대해 평균한 값."
  map50:
    label: "mAP (IoU 0.5)"
    definition: "IoU(교집합 / 합집합) 0.5 이상을 매칭으로 볼 때, 클래스별 평균 정밀도(AP)의 평균."
  map75:
    label: "mAP (IoU 0.75)"
    definition: "IoU(교집합 / 합집합) 0.75 이상을 매칭으로 볼 때, 클래스별 평균 정밀도(AP)의 평균."
  map_small:
    label: "mAP (소형 객체)"
    definition: "넓이가 32² 픽셀 이하인 객체에 대한 평균 정밀도(AP)의 평균."
  map_medium:
    label: "mAP (중형 객체)"
    definition: "넓이가 32²~96² 픽셀인 객체에 대한 평균 정밀도(AP)의 평균."
  map_large:
    label: "mAP (대형 객체)"
    definition: "넓이가 96² 픽셀 이상인 객체에 대한 평균 정밀도(AP)의 평균."
  mar_small:
    label: "mAR (소형 객체)"
    definition: "넓이가 32² 픽셀 이하인 객체에 대한 평균 재현율(AR)의 평균."
  mar_medium:
    label: "mAR (중형 객체)"
    definition: "넓이가 32²~96² 픽셀인 객체에 대한 평균 재현율(AR)의 평균."
  mar_large:
    label: "mAR (대형 객체)"
    definition: "넓이가 96² 픽셀 이상인 객체에 대한 평균 재현율(AR)의 평균."
  median_ap:
    label: "AP 중앙값"
    definition: "객체가 있는 클래스의 평균 정밀도(AP) 중앙값."
  ap:
    label: "AP"
    definition: "평균 정밀도. 클래스의 보간된 정밀도-재현율 곡선 아래 넓이를 IoU 임계값에 대해 평균한 값."
  ap50:
    label: "AP50"
    definition: "IoU 0.5에서 구한 클래스의 평균 정밀도."
  ap75:
    label: "AP75"
    definition: "IoU 0.75에서 구한 클래스의 평균 정밀도."
  ar:
    label: "AR"
    definition: "평균 재현율. 점수와 관계없이 찾아낸 객체의 비율을 IoU 임계값에 대해 평균한 값."
  tp:
    label: "TP"
    definition: "정검출: 점수 임계값 이상이며 객체와 매칭된 검출 수."
  fp:
    label: "FP"
    definition: "오검출: 점수 임계값 이상이며 객체와 매칭되지 않은 검출 수."
  fn:
    label: "FN"
    definition: "미검출: 점수 임계값 이상의 검출과 매칭되지 않은 객체 수."
  precision:
    label: "정밀도"
    definition: "점수 임계값 이상의 검출 중 객체와 매칭된 비율. 정검출 / (정검출 + 오검출). 전체 값은 모든 클래스를 합산한다."
  recall:
    label: "재현율"
    definition: "점수 임계값 이상의 검출로 찾아낸 객체의 비율. 정검출 / (정검출 + 미검출). 전체 값은 모든 클래스를 합산한다."
  matched_iou:
    label: "매칭 IoU"
    definition: "정검출과 해당 객체 사이 IoU(교집합 / 합집합)의 평균."
  map_rare:
    label: "mAP (희소 클래스)"
    definition: "정답 파일이 학습 데이터에서의 빈도를 '희소' 등급으로 표시한 클래스에 대한 mAP."
  map_common:
    label: "mAP (보통 클래스)"
    definition: "정답 파일이 학습 데이터에서의 빈도를 '보통' 등급으로 표시한 클래스에 대한 mAP."
  map_frequent:
    label: "mAP (빈출 클래스)"
    definition: "정답 파일이 학습 데이터에서의 빈도를 '빈출' 등급으로 표시한 클래스에 대한 mAP."
  f1:
    label: "F1 점수"
    definition: "정밀도와 재현율의 조화평균. 2 × 정검출 / (2 × 정검출 + 오검출 + 미검출)."

keypoints:
  map:
    label: "mAP"
    definition: "평균 정밀도(AP)를 객체가 있는 클래스와 프로토콜의 객체 키포인트 유사도(OKS) 임계값에 대해 평균한 값."
  map50:
    label: "mAP (OKS 0.5)"
    definition: "객체 키포인트 유사도(OKS) 0.5 이상을 매칭으로 볼 때, 클래스별 평균 정밀도(AP)의 평균."
  map75:
    label: "mAP (OKS 0.75)"
    definition: "객체 키포인트 유사도(OKS) 0.75 이상을 매칭으로 볼 때, 클래스별 평균 정밀도(AP)의 평균."
  map_medium:
    label: "mAP (중형 객체)"
    definition: "넓이가 32²~96² 픽셀인 객체에 대한 평균 정밀도(AP)의 평균."
  map_large:
    label: "mAP (대형 객체)"
    definition: "넓이가 96² 픽셀 이상인 객체에 대한 평균 정밀도(AP)의 평균."
  mar_medium:
    label: "mAR (중형 객체)"
    definition: "넓이가 32²~96² 픽셀인 객체에 대한 평균 재현율(AR)의 평균."
  mar_large:
    label: "mAR (대형 객체)"
    definition: "넓이가 96² 픽셀 이상인 객체에 대한 평균 재현율(AR)의 평균."
  ap:
    label: "AP"
    definition: "평균 정밀도. 클래스의 보간된 정밀도-재현율 곡선 아래 넓이를 OKS 임계값에 대해 평균한 값."
  ap50:
    label: "AP50"
    definition: "OKS 0.5에서 구한 클래스의 평균 정밀도."
  ap75:
    label: "AP75"
    definition: "OKS 0.75에서 구한 클래스의 평균 정밀도."
  ar:
    label: "AR"
    definition: "평균 재현율. 점수와 관계없이 찾아낸 객체의 비율을 OKS 임계값에 대해 평균한 값."
  tp:
    label: "TP"
    definition: "정검출: 점수 임계값 이상이며 객체와 매칭된 검출 수."
  fp:
    label: "FP"
    definition: "오검출: 점수 임계값 이상이며 객체와 매칭되지 않은 검출 수."
  fn:
    label: "FN"
    definition: "미검출: 점수 임계값 이상의 검출과 매칭되지 않은 객체 수."
  precision:
    label: "정밀도"
    definition: "점수 임계값 이상의 검출 중 객체와 매칭된 비율. 정검출 / (정검출 + 오검출). 전체 값은 모든 클래스를 합산한다."
  recall:
    label: "재현율"
    definition: "점수 임계값 이상의 검출로 찾아낸 객체의 비율. 정검출 / (정검출 + 미검출). 전체 값은 모든 클래스를 합산한다."
  matched_iou:
    label: "매칭 OKS"
    definition: "정검출과 해당 객체 사이 객체 키포인트 유사도(OKS)의 평균."
  mar:
    label: "mAR"
    definition: "점수와 관계없이 찾아낸 객체의 비율을 OKS 임계값과 객체가 있는 클래스에 대해 평균한 값."
  mar50:
    label: "mAR (OKS 0.5)"
    definition: "OKS 0.5에서 구한 클래스별 재현율의 평균."
  mar75:
    label: "mAR (OKS 0.75)"
    definition: "OKS 0.75에서 구한 클래스별 재현율의 평균."
  f1:
    label: "F1 점수"
    definition: "정밀도와 재현율의 조화평균. 2 × 정검출 / (2 × 정검출 + 오검출 + 미검출)."

segmentation:
  miou:
    label: "평균 IoU"
    definition: "정답이나 예측에 나타난 클래스의 IoU(교집합 / 합집합) 평균."
  mean_dice:
    label: "평균 Dice"
    definition: "정답이나 예측에 나타난 클래스의 Dice 계수 평균."
  pixel_accuracy:
    label: "픽셀 정확도"
    definition: "평가 대상 픽셀 중 클래스를 맞힌 비율."
  mean_class_accuracy:
    label: "평균 클래스 정확도"
    definition: "정답에 나타난 클래스의 재현율 평균."
  fwiou:
    label: "빈도 가중 IoU"
    definition: "정답 픽셀 수로 가중한 IoU 평균."
  iou:
    label: "IoU"
    definition: "교집합 / 합집합. 모든 이미지의 픽셀을 합산한 진양성 / (진양성 + 위양성 + 위음성)."
  dice:
    label: "Dice"
    definition: "Dice 계수. 모든 이미지의 픽셀을 합산한 2 × 진양성 / (2 × 진양성 + 위양성 + 위음성)."

volumes:
  miou:
    label: "평균 합산 IoU"
    definition: "배경을 포함하여, 정답이나 예측에 나타난 클래스의 합산 IoU(교집합 / 합집합) 평균."
  mean_dice:
    label: "평균 합산 Dice"
    definition: "배경을 포함하여, 정답이나 예측에 나타난 클래스의 합산 Dice 계수 평균."
  pixel_accuracy:
    label: "복셀 정확도"
    definition: "평가 대상 복셀 중 클래스를 맞힌 비율."
  mean_class_accuracy:
    label: "평균 클래스 정확도"
    definition: "정답에 나타난 클래스의 재현율 평균."
  fwiou:
    label: "빈도 가중 IoU"
    definition: "정답 복셀 수로 가중한 합산 IoU 평균."
  iou:
    label: "합산 IoU"
    definition: "교집합 / 합집합. 모든 증례의 복셀을 합산한 진양성 / (진양성 + 위양성 + 위음성)."
  dice:
    label: "합산 Dice"
    definition: "Dice 계수. 모든 증례의 복셀을 합산한 2 × 진양성 / (2 × 진양성 + 위양성 + 위음성)."

panoptic:
  pq:
    label: "PQ"
    definition: "파놉틱 품질. 클래스별로, 매칭된 세그먼트가 겹치는 정도(분할 품질, SQ)에 세그먼트를 찾아낸 F1 점수(인식 품질, RQ)를 곱한 값. 전체 값은 클래스 평균."
  sq:
    label: "SQ"
    definition: "분할 품질. 클래스별로 매칭된 세그먼트의 IoU(교집합 / 합집합) 평균이며, 매칭이 없으면 0. 전체 값은 클래스 평균."
  rq:
    label: "RQ"
    definition: "인식 품질. 클래스별 정검출 / (정검출 + 오검출 / 2 + 미검출 / 2). 전체 값은 클래스 평균."
  pq_things:
    label: "PQ(사물)"
    definition: "셀 수 있는 사물(things) 클래스의 PQ 평균."
  sq_things:
    label: "SQ(사물)"
    definition: "셀 수 있는 사물(things) 클래스의 SQ 평균."
  rq_things:
    label: "RQ(사물)"
    definition: "셀 수 있는 사물(things) 클래스의 RQ 평균."
  pq_stuff:
    label: "PQ(배경)"
    definition: "하늘, 도로 같은 배경(stuff) 클래스의 PQ 평균."
  sq_stuff:
    label: "SQ(배경)"
    definition: "하늘, 도로 같은 배경(stuff) 클래스의 SQ 평균."
  rq_stuff:
    label: "RQ(배경)"
    definition: "하늘, 도로 같은 배경(stuff) 클래스의 RQ 평균."
  tp:
    label: "TP"
    definition: "정검출: 같은 클래스의 예측과 매칭된 정답 세그먼트 수."
  fp:
    label: "FP"
    definition: "오검출: 매칭되지 않은 예측 세그먼트 수. 대부분이 무시 영역이나 같은 클래스의 군집 영역 위에 있는 것은 제외한다."
  fn:
    label: "FN"
    definition: "미검출: 어떤 예측과도 매칭되지 않은 정답 세그먼트 수. 군집 영역은 제외한다."

terms:
  clinical:
    recall: "민감도"
    precision: "양성 예측도"
    roc_auc: "AUROC"

families:
  "recall_at_fppi_{k}":
    label: "재현율(이미지당 오검출 {k})"
    definition: "이미지당 오검출이 {k}개 이하인 점수 임계값에서 얻는 최고 재현율. 모든 클래스를 합산한다."
  "top{k}_accuracy":
    label: "Top-{k} 정확도"
    definition: "정답 클래스가 점수 상위 {k}개 안에 드는 표본의 비율."
  "top{k}_error":
    label: "Top-{k} 오류율"
    definition: "1에서 Top-{k} 정확도를 뺀 값."
  "mar{k}":
    label: "mAR (최대 {k}개)"
    definition: "평균 재현율. 검출 수를 {k}개로 제한하여 구한 재현율을 IoU 임계값과 클래스에 대해 평균한 값."
  "{best}_at_{base}_{k}":
    label: "{best} ({base} {k})"
    definition: "이 조건을 만족하는 임계값에서 얻는 지표의 최댓값. 임계값은 시험 데이터에서 선택한다."
  "{base}_macro":
    label: "{base} (매크로)"
    definition: "클래스별 값의 단순 평균."
  "{base}_micro":
    label: "{base} (마이크로)"
    definition: "모든 클래스를 합산한 뒤 계산한 값."
  "{base}_weighted":
    label: "{base} (가중)"
    definition: "클래스별 값을 정답 수나 지정한 클래스 가중치로 가중한 평균."
  "{base}_at_prevalence_{k}":
    label: "유병률 {k}에서의 {base}"
    definition: "이 유병률의 모집단에 대해 재현율과 특이도로부터 베이즈 정리로 구한 값."
  "partial_auc_{k}":
    label: "부분 AUC(위양성률 {k} 이하)"
    definition: "이 위양성률까지의 ROC 곡선 아래 넓이를 우연 수준이 0.5, 완벽한 모델이 1이 되도록 표준화한 값(McClish)."
  "partial_auc_raw_{k}":
    label: "표준화하지 않은 부분 AUC(위양성률 {k} 이하)"
    definition: "이 위양성률까지의 ROC 곡선 아래 넓이. 최댓값: {k}."
  "net_benefit_{k}":
    label: "위험도 {k}에서의 순편익"
    definition: "위험도가 t = {k} 이상이면 치료할 때의 (진양성 - 위양성 × t / (1 - t)) / 표본 수."
  "interventions_avoided_{k}":
    label: "위험도 {k}에서의 처치 감소"
    definition: "t = {k}일 때 순편익에서 모두 치료할 때의 순편익을 빼고 (1 - t) / t를 곱한 표본당 값."
