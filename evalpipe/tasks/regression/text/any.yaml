aliases:
  names:
    rmse: [root mean squared error, root mean square error, 평균 제곱근 오차]
    r2: [r², r squared, r2 score, coefficient of determination, 결정계수]
    mape: [mean absolute percentage error]
    median_ae: [medae, median absolute error]
    max_error: [maximum error, 최대 오차]
    bias: [mean error, 편향]
    pearson: [pearsonr, plcc]
    spearman: [spearmanr, srcc]
