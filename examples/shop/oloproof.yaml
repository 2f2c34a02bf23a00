project: shop-support
dataset: cases.jsonl
system:
  callable: assistant:answer
  paths: [assistant.py, playbook.toml]
evaluators:
  - {type: exact_match, criterion: right_action, field: action}
slices: [metadata.category]
