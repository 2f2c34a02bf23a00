rules:
  - {id: no-regression, metric: label, margin: 0.05}
  - {id: floor, metric: label, min: 0.2}
