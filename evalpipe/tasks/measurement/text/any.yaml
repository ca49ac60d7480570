aliases:
  names:
    mean: [average, avg, 평균]
    sd: [std, stdev, stddev, standard deviation, 표준편차]
    median: [중앙값]
    min: [minimum, 최솟값]
    max: [maximum, 최댓값]
