rules:
  - {id: no-regression, metric: right_queue, margin: 0.05, over: suite}
