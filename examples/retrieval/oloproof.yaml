project: handbook-assistant
dataset: cases.jsonl
slices: [metadata.topic]

system:
  callable: assistant:answer
  paths: [assistant.py, handbook]
  artifacts: {retrieval: ranking, context: context, citations: cited}

metrics:
  - {id: useful, type: every_criterion, criteria: [correct, citations_valid, quoted]}

evaluators:
  # Form first. What requires it is not run on a malformed answer, and fails.
  - type: json_schema
    criterion: well_formed
    schema:
      type: object
      required: [text, cited, context]
      properties:
        text: {type: string, maxLength: 300}
        cited: {type: array, items: {type: string}}

  # Did it find the right page?
  - {type: hit_rate, k: 2}
  - {type: mrr}

  # Did it say the right thing, and on whose word?
  - {type: facts, criterion: correct, field: text, requires: [well_formed]}
  - {type: citation_validity, requires: [well_formed]}
  - {type: python, criterion: quoted, callable: "checks:quotes_its_source", requires: [well_formed]}
