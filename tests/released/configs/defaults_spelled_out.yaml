# Every key at the default that it was released with.
config:
  version: 1
  dataset: cases.jsonl
  system: {callable: "app:answer", setup: null, paths: [], env: {}, secrets: [], seed_field: null, timeout_s: 60, version: null, artifacts: {}}
  evaluators:
    - {type: exact_match, criterion: label, field: null, expected_field: null, strip: false, casefold: false, requires: [], on_execution_error: missing}
    - {type: regex, criterion: regex, pattern: a, pass_if: match}
    - {type: facts, criterion: facts, field: label, forbidden: [], language: en}
    - {type: python, criterion: brief, callable: "checks:brief", range: null, timeout_s: 60}
    - {type: semantic_match, criterion: close, field: label, provider: openai, model: m, threshold: 0.8, onnx_file: onnx/model.onnx, language: en, timeout_s: 60}
    - {type: rubric_judge, criterion: kind, provider: anthropic, model: m, rubric_text: Kind., rubric_version: "1", levels: [], not_applicable: The rubric does not apply to this case., temperature: null, max_tokens: null}
  metrics: []
  replicates: 1
policy:
  version: 1
  confidence_level: 0.95
  block_on: [FAIL, INSUFFICIENT_EVIDENCE, MANUAL_REVIEW]
  rules: [{id: no-regression, metric: label, margin: 0.05, direction: min, requires_manual_review: false}]
