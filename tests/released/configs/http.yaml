config:
  system:
    http: {url: "http://127.0.0.1:{port}/", start: "python app.py {port}", method: POST, headers: {}}
  dataset: cases.jsonl
  evaluators: [{type: exact_match, criterion: label}]
policy:
  rules: [{id: no-regression, metric: label, margin: 0.05}]
