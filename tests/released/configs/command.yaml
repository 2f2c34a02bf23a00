config:
  system: {command: python app.py}
  dataset: cases.jsonl
  evaluators: [{type: exact_match, criterion: label}]
policy:
  rules: [{id: no-regression, metric: label, margin: 0.05}]
