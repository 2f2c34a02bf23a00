name: Oloproof on the runner
description: >-
  The same job as the container action, for systems that need the runner's own toolchain. There is
  no container, so the system under test runs as the same user as the rest of the job.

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
    value: ${{ steps.oloproof.outputs.decision }}
  action:
    description: ALLOW, WARN or BLOCK.
    value: ${{ steps.oloproof.outputs.action }}
  run_state:
    description: COMPLETE, PARTIAL, RUN_ERROR, CANCELLED or CONFIG_ERROR.
    value: ${{ steps.oloproof.outputs.run_state }}
  result:
    description: The path of the JSON result.
    value: ${{ steps.oloproof.outputs.result }}
  report:
    description: The path of the HTML report, if `report_url` is set.
    value: ${{ steps.oloproof.outputs.report }}

runs:
  using: composite
  steps:
    - name: Install Oloproof
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install" "$RUNNER_TEMP/oloproof-venv"
    - name: Run Oloproof
      id: oloproof
      shell: bash
      # With exec, a cancellation's signal reaches the action, which then sets the status.
      run: exec "$RUNNER_TEMP/oloproof-venv/bin/python" -I -m oloproof_action github
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github_token }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_STORE: ${{ inputs.store }}
        INPUT_MAIN_STORE: ${{ inputs.main_store }}
        INPUT_EVIDENCE: ${{ inputs.evidence }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_REPORT_URL: ${{ inputs.report_url }}
