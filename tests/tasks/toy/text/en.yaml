report:
  tasks: {forecast: "Sales forecast"}
metrics:
  forecast:
    close: {label: "Close enough", definition: "|error| ≤ margin"}
