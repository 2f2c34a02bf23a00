project: shop
dataset: cases.jsonl
system:
  callable: app:answer
  paths: [app.py, wrong.json]
  env: {TONE: plain}
evaluators:
  - {type: exact_match, criterion: label, field: label}
  - {type: python, criterion: brief, callable: "checks:brief"}
  - type: rubric_judge
    criterion: helpful
    field: text
    provider: openai_compatible
    base_url: http://judge.test/v1
    model: judge
    rubric_text: The answer helps the customer.
  - type: semantic_match
    criterion: close
    field: label
    provider: openai_compatible
    base_url: http://judge.test/v1
    model: embedder
    threshold: 0.9
pricing:
  - {model: small, input_per_mtok: 1, output_per_mtok: 4}
expire_days: 365000
