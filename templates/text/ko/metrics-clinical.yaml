shared:
  lr_positive:
    label: "양성 우도비"
    definition: "재현율 / (1 - 특이도)."
  lr_negative:
    label: "음성 우도비"
    definition: "(1 - 재현율) / 특이도."
  fnr:
    label: "위음성률"
    definition: "FN / (TP + FN)."
  selection_rate:
    label: "양성 판정률"
    definition: "(TP + FP) / 전체 표본."
  calibration_slope:
    label: "보정 기울기"
    definition: "점수의 로짓에 대한 정답의 로지스틱 회귀 기울기. 1이 이상적이며, 1보다 작으면 예측 위험도가 지나치게 극단적이다."
  calibration_intercept:
    label: "보정 절편"
    definition: "기울기를 1로 고정한, 점수의 로짓에 대한 정답의 로지스틱 회귀 절편. 0이 이상적이며, 0보다 작으면 위험도를 실제보다 높게 예측한다."
  best_f1:
    label: "최고 F1"
    definition: "모든 임계값 중 가장 높은 F1. 임계값은 시험 데이터에서 선택한다."
  kappa_quadratic:
    label: "이차 가중 카파"
    definition: "등급 차이의 제곱으로 오류에 가중치를 둔, 우연 일치를 뺀 일치도."
  kappa_linear:
    label: "선형 가중 카파"
    definition: "등급 차이로 오류에 가중치를 둔, 우연 일치를 뺀 일치도."
  mae:
    label: "평균 절대 오차"
    definition: "정답 등급과 예측 등급의 차이의 평균. 등급이 숫자이면 그 값의 차이, 이름이면 단계 차이."
  within_one_grade:
    label: "한 등급 이내 일치율"
    definition: "예측이 정답 등급에서 한 단계 이내인 표본의 비율."
families:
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
    definition: "위험도가 t = {k} 이상이면 치료할 때의 TP / n - FP / n × t / (1 - t)."
  "interventions_avoided_{k}":
    label: "위험도 {k}에서의 처치 감소"
    definition: "t = {k}일 때 순편익에서 모두 치료할 때의 순편익을 빼고 (1 - t) / t를 곱한 표본당 값."
