not_in_every_run: 값이 없는 실행이 있음
runs_alike: 모든 실행의 값이 같아 불확실성을 추정할 수 없음
not_in_baseline_run: 기준 모델의 실행 폴더에 이 값이 없음
baseline_run_unpaired: 기준 모델 실행의 정답이 다르거나 검정에 필요한 데이터가 저장되어 있지 않음
