rules:
  - {id: no-regression, metric: right, margin: 0.05}
  - {id: floor, metric: right, min: 0.2}
reruns: {repeats: 1}
