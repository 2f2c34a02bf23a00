# Every key away from its default.
config:
  dataset: [cases.jsonl]
  system:
    callable: app:answer
    setup: [pip, install, .]
    paths: ["*.py", ":!checks.py"]
    env: {MODEL: "${MODEL}", URL: "http://gateway.test/${MODEL}/v1", KEY: "${KEY}"}
    secrets: [KEY]
    seed_field: seed
    timeout_s: 5
    version: "2"
    artifacts: {retrieval: sources, citations: cited, context: read, agent_trajectory: steps}
  suite_paths: [checks.py]
  evaluators:
    - {type: exact_match, criterion: label, field: label, expected_field: label, strip: true, casefold: true, on_execution_error: fail}
    - {type: contains, criterion: contains, field: label, requires: [label]}
    - {type: regex, criterion: regex, pattern: "^a+$", pass_if: no_match}
    - {type: json_schema, criterion: shape, schema: {type: object}}
    - {type: facts, criterion: facts, field: label, forbidden: [free], language: de}
    - {type: python, criterion: brief, callable: "checks:brief", range: [0, 10], timeout_s: 2}
    - {type: semantic_match, criterion: close, field: label, provider: openai_compatible, base_url: "http://judge.test/v1", api_key_env: KEY, model: m, threshold: 0.8, language: fr}
    - type: rubric_judge
      criterion: kind
      provider: openai
      model: m
      rubric_text: Kind.
      rubric_version: "2"
      levels: [{name: rude, description: Rude., example: Go away.}, {name: warm, description: Warm., example: Gladly.}]
      not_applicable: Nothing was said.
      pass_at: warm
      labels: kind.csv
      temperature: 0
      max_tokens: 100
      max_tokens_field: max_tokens
    - {type: rubric_judge, criterion: grounded, provider: anthropic, model: m, rubric: groundedness}
    - {type: ndcg, k: 3, relevance_unit: chunk}
    - {type: citation_validity, require_citations: true}
    - {type: agent_tool_called, tool_name: search, min_calls: 2}
    - {type: agent_tool_sequence, ordered: false}
    - {type: agent_max_steps, max_steps: 4}
  metrics:
    - {id: slow, type: quantile, source: latency_ms, quantile: 0.9}
    - {id: tokens, type: mean, source: total_tokens, range: [0, 1000]}
    - {id: all, type: every_criterion, criteria: [label, regex]}
  replicates: 2
policy:
  confidence_level: 0.9
  block_on: [FAIL]
  warn_on: [INSUFFICIENT_EVIDENCE]
  rules:
    - {id: same, metric: label, kind: equivalence, margin: 0.1, min_support: 5, max_missing_fraction: 0.1}
    - {id: better, metric: brief, kind: superiority, direction: max}
    - {id: floor, metric: all, min: 0.5, per: metadata.category}
    - {id: refunds, metric: label, max_regressions: 0, scope: slice/metadata.category=refunds}
    - {id: few, metric: regex, max_failures: 1, requires_manual_review: true}
    - {id: cost, metric: cost_usd, max_ratio: 1.2}
    - {id: slow, metric: slow, max: 900}
  critical: {when: failing, ids: [c1], metadata: {category: [sizes]}}
  reruns: {repeats: 2, error_budget: 0.01}
  approvals: {lift: [FAIL], allow_author: false}
  require_validated_evaluators: false
  minimum_evaluator_agreement: 0.8
  maximum_evaluator_bias: 0.2
