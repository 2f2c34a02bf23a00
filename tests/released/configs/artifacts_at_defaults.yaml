config:
  dataset: cases.jsonl
  system: {callable: "app:answer", artifacts: {retrieval: sources, citations: cited, context: read, agent_trajectory: steps}}
  evaluators:
    - {type: recall, k: null, relevance_unit: doc}
    - {type: citation_validity, criterion: label, require_citations: false}
    - {type: agent_tool_called, tool_name: search, min_calls: 1}
    - {type: agent_tool_sequence, ordered: true}
policy:
  rules: [{id: no-regression, metric: label, margin: 0.05}]
