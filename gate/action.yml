name: Oloproof gate
description: The Oloproof action with its caches and artifacts, so that a workflow needs one step.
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
  shard:
    description: Evaluate only this share of the cases, such as `2/4`.
  container:
    description: With `false` your system runs on the runner, with its toolchain and as the job's user.
    default: "true"
  upload_report:
    description: Whether to upload the HTML report, which anyone who can read the repository can then open.
    default: "true"

outputs:
  decision:
    description: PASS, FAIL, INSUFFICIENT_EVIDENCE or MANUAL_REVIEW. Empty unless the run is COMPLETE.
    value: ${{ steps.container.outputs.decision || steps.runner.outputs.decision }}
  action:
    description: ALLOW, WARN or BLOCK.
    value: ${{ steps.container.outputs.action || steps.runner.outputs.action }}
  run_state:
    description: COMPLETE, PARTIAL, RUN_ERROR, CANCELLED or CONFIG_ERROR.
    value: ${{ steps.container.outputs.run_state || steps.runner.outputs.run_state }}
  result:
    description: The path of the JSON result.
    value: ${{ steps.container.outputs.result || steps.runner.outputs.result }}

# No step here has a post step, which would get the wrong inputs inside a team's own composite action.
runs:
  using: composite
  steps:
    - name: Name the caches and artifacts
      id: names
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/names" >> "$GITHUB_OUTPUT"
      env:
        SUITE_NAME: ${{ inputs.name }}
        SUITE_SHARD: ${{ inputs.shard }}
        SUITE_MODE: ${{ inputs.mode }}
        UPLOADS_REPORT: ${{ inputs.upload_report }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        PULL_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}

    - name: Restore what `setup` downloads
      id: downloads
      if: steps.names.outputs.evaluates == 'true'
      uses: actions/cache/restore@v6
      with:
        path: .oloproof-downloads
        key: downloads/${{ steps.names.outputs.suite }}/${{ hashFiles('**/*.lock', '**/*-lock.*', '**/requirements*.txt', '**/pyproject.toml', inputs.config) }}
        restore-keys: downloads/${{ steps.names.outputs.suite }}/
    - name: Restore main's store
      id: main
      uses: actions/cache/restore@v6
      with:
        path: .oloproof-action
        key: ${{ steps.names.outputs.suite }}/main/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.names.outputs.suite }}/main/
    # A cache returns only to the path that it was saved from. The action merges the two stores.
    - name: Set main's store aside
      if: github.event.pull_request && steps.main.outputs.cache-matched-key
      shell: bash
      run: rm -rf .oloproof-main && mv .oloproof-action .oloproof-main
    - name: Restore this pull request's store
      if: github.event.pull_request && steps.names.outputs.evaluates == 'true'
      uses: actions/cache/restore@v6
      with:
        path: .oloproof-action
        key: ${{ steps.names.outputs.store }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.names.outputs.store }}/
    - name: Download the evidence
      if: steps.names.outputs.evaluates == 'false'
      uses: actions/download-artifact@v8
      continue-on-error: true # a run that left no evidence still gets a status that says so
      with:
        pattern: ${{ steps.names.outputs.evidence }}*
        path: oloproof-evidence
        run-id: ${{ github.event.workflow_run.id || github.run_id }}
        github-token: ${{ github.event.workflow_run && inputs.github_token || '' }}

    # The runner hands the `env` of the workflow's step on to both of these.
    - name: Run Oloproof
      id: container
      if: inputs.container != 'false'
      uses: $/. # the release puts its image here
      with:
        github_token: ${{ inputs.github_token }}
        config: ${{ inputs.config }}
        name: ${{ inputs.name }}
        check: ${{ inputs.check }}
        comment: ${{ inputs.comment }}
        mode: ${{ inputs.mode }}
        shard: ${{ inputs.shard }}
        report_url: ${{ steps.names.outputs.report_url }}
    - name: Install Oloproof on the runner
      if: inputs.container == 'false'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../.github/actions/runner/install" "$RUNNER_TEMP/oloproof-venv"
    - name: Run Oloproof on the runner
      id: runner
      if: inputs.container == 'false'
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
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_REPORT_URL: ${{ steps.names.outputs.report_url }}

    # Paid-for answers come first, since a cancelled job has little time.
    - name: Save the store
      if: always() && steps.names.outputs.evaluates == 'true'
      uses: actions/cache/save@v6
      with:
        path: .oloproof-action
        key: ${{ steps.names.outputs.store }}/${{ github.run_id }}-${{ github.run_attempt }}
    - name: Upload the report
      if: always() && (steps.container.outputs.report || steps.runner.outputs.report)
      uses: actions/upload-artifact@v7
      continue-on-error: true # the decision stands without it
      with:
        name: ${{ steps.names.outputs.report }}
        path: ${{ steps.container.outputs.report || steps.runner.outputs.report }}
        archive: false # so that it opens in the browser
        include-hidden-files: true
        overwrite: true
    - name: Upload the evidence
      if: always() && steps.names.outputs.hands_on == 'true'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.names.outputs.evidence }}
        path: oloproof-evidence
        if-no-files-found: ignore
        overwrite: true
    - name: Save what `setup` downloaded
      if: >-
        !cancelled() && steps.downloads.outputs.cache-primary-key && steps.downloads.outputs.cache-hit != 'true' &&
        hashFiles('.oloproof-downloads/.gitignore')
      uses: actions/cache/save@v6
      with:
        path: .oloproof-downloads
        key: ${{ steps.downloads.outputs.cache-primary-key }}
