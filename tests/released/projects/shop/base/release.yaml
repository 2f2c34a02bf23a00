rules:
  - {id: no-regression, metric: label, margin: 0.05}
  - {id: helpful, metric: helpful, min: 0.2}
reruns: {repeats: 1}
