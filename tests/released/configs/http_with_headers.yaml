config:
  system:
    http:
      url: "http://127.0.0.1:{port}/${MODEL}"
      start: [python, app.py, "{port}"]
      method: PUT
      output_path: answer
      headers: {Authorization: "Bearer ${KEY}", X-Model: "${MODEL}"}
      version: "3"
  dataset: cases.jsonl
  evaluators: [{type: exact_match, criterion: label}]
policy:
  rules: [{id: no-regression, metric: label, margin: 0.05}]
