project: ticket-triage
dataset: cases.jsonl
system:
  callable: triage:sort_ticket
  paths: [triage.py, prompt.txt]
  env: {OPENAI_BASE_URL: "${OPENAI_BASE_URL}"}
  replay: true
evaluators:
  - {type: exact_match, criterion: right_queue}
