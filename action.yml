name: Oloproof
description: Run an AI system's evals on a pull request's base and head, and decide whether it may merge.
branding: {icon: check-circle, color: green}

inputs:
  github_token:
    description: The token that posts the comment and the status. It is not passed to the system under test.
    default: ${{ github.token }}
  config:
    description: The path of oloproof.yaml, from the repository's root.
    default: oloproof.yaml
  name:
    description: The status's name and the comment's identity. Give each suite in a repository its own.
    default: oloproof
  check:
    description: How to report the decision. `status`, `check-run` (needs an App's token) or `none`.
    default: status
  comment:
    description: Whether to comment on the pull request.
    default: "true"
  mode:
    description: >-
      `auto` evaluates and publishes. `evaluate` only writes the evidence, and `publish` decides from it
      without running any code of the pull request.
    default: auto
  store:
    description: The folder that keeps answers and verdicts between runs. Cache it.
    default: .oloproof-action
  main_store:
    description: The folder of main's newest store, if the workflow restores one. It is merged into `store`.
    default: .oloproof-main
  evidence:
    description: The folder of the evidence bundle. `publish` reads it, or the shards' bundles inside it.
    default: oloproof-evidence
  shard:
    description: Evaluate only this share of the cases, such as `2/4`.
  report_url:
    description: Where the workflow will upload the HTML report. It is then written, and the comment links here.

outputs:
  decision:
    description: PASS, FAIL, INSUFFICIENT_EVIDENCE or MANUAL_REVIEW. Empty unless the run is COMPLETE.
  action:
    description: ALLOW, WARN or BLOCK.
  run_state:
    description: COMPLETE, PARTIAL, RUN_ERROR, CANCELLED or CONFIG_ERROR.
  result:
    description: The path of the JSON result.
  report:
    description: The path of the HTML report, if `report_url` is set.

runs:
  using: docker
  image: Dockerfile
