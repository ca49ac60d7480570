# yaml-language-server: $schema=../../evalpipe.schema.json
# A test lab's report in Korean. The speed is measured three times, and each time must pass.
items:
  검출 성능:
    task: detection
    protocol: coco
    truth: ../data/scenes/truth.json
    predictions: ../data/scenes/detections.json
    criteria: [{metric: map50, min: 70%}]
  분류 성능:
    task: multiclass
    truth: ../data/digits/truth.csv
    predictions: ../data/digits/predictions.csv
    criteria: [{metric: accuracy, min: 90%}]
  처리 속도:
    task: measurement
    values: ../data/latency/trial$repeat.csv
    unit: ms
    criteria: [{metric: p95, max: 20}]
repeats: [1, 2, 3]
declared: {report_number: 예시-0002, issuer: (시험기관명), customer: (의뢰 기관명),
  model: 손글씨 숫자 인식기, tester: (시험자 성명), approver: (승인자 성명)}
report: {title: 시험성적서, language: ko, percent: true, timezone: Asia/Seoul}
