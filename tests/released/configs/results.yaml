config:
  system:
    results: {command: "python checks.py {output}", timeout_s: 3600}
  suite_paths: [checks.py]
policy:
  rules: [{id: no-regression, metric: label, margin: 0.05}]
