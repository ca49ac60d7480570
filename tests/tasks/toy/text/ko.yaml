report:
  tasks: {forecast: "판매 예측"}
metrics:
  forecast:
    close: {label: "근접 비율", definition: "|error| ≤ margin"}
