name: Oloproof
on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: a new base branch needs a new decision
  push:
    branches: [main] # stores main's answers, so that pull requests pay only for their own
  issue_comment: # zizmor: ignore[dangerous-triggers] its job runs no code of the pull request
    types: [created]
permissions: {}
jobs:
  evaluate:
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write, statuses: write}
    concurrency: {group: "oloproof-${{ github.event.number || github.ref }}", cancel-in-progress: true}
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 2, persist-credentials: false}
      - uses: actions/cache/restore@v6
        with:
          path: .oloproof-action
          key: oloproof-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: oloproof-
      - uses: OWNER/oloproof-action@v1
        # env: {OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}"}
      - uses: actions/cache/save@v6
        if: always()
        with:
          path: .oloproof-action
          key: oloproof-${{ github.run_id }}-${{ github.run_attempt }}
  command:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/oloproof')
    runs-on: ubuntu-latest
    permissions: {actions: write, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: OWNER/oloproof-action@v1
