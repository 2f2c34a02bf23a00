# Publishes what forks.yml evaluated. It runs no code of the pull request: it reads the evidence as
# untrusted data, and decides again under the base branch's policy.
name: Oloproof for forks
on:
  workflow_run: # zizmor: ignore[dangerous-triggers] its job runs no code of the pull request
    workflows: [Oloproof]
    types: [completed]
jobs:
  publish:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.conclusion != 'skipped' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    permissions: {actions: read, contents: read, pull-requests: write, statuses: write}
    concurrency: oloproof-publish-${{ github.event.workflow_run.head_sha }}
    steps:
      - uses: actions/checkout@v7 # the default branch, never the fork
        with: {persist-credentials: false}
      - uses: OWNER/oloproof-action/gate@v1
        with: {mode: publish}
