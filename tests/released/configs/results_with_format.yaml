config:
  system:
    results: {command: [python, checks.py, "{output}"], format: junit, range: [0, 5], timeout_s: 60}
  suite_paths: [checks.py]
policy:
  rules: [{id: no-regression, metric: label, margin: 0.05}]
