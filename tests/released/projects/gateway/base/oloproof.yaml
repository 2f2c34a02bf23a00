dataset: cases.jsonl
system:
  callable: app:answer
  paths: [app.py, rushed.json]
  secrets: [OPENAI_API_KEY]
  env: {OPENAI_BASE_URL: "https://gateway.test/team/v1"}
  replay: true
evaluators:
  - {type: exact_match, criterion: label, field: label}
expire_days: 365000
