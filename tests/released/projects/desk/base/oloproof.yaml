dataset: cases.jsonl
system:
  callable: app:answer
  paths: [app.py, rushed.json]
  secrets: [OPENAI_API_KEY]
  replay: true
evaluators:
  - {type: exact_match, criterion: label, field: label}
  - type: rubric_judge
    criterion: helpful
    field: text
    provider: openai_compatible
    base_url: http://judge.test/v1
    model: judge
    rubric_text: The answer helps the customer.
expire_days: 365000
