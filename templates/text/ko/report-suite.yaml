all_runs: "← 전체 실행 목록"
counts:
  other_folds: "다른 폴드에 속함"
