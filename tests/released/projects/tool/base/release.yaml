rules:
  - {id: no-regression, metric: score, margin: 0.05}
