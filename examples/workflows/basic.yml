name: Oloproof
on:
  pull_request: {types: [opened, synchronize, reopened, edited]}
  push: {branches: [main]} # stores main's answers, so that pull requests pay only for their own
  issue_comment: {types: [created]} # zizmor: ignore[dangerous-triggers] its job runs no code of the pull request
jobs:
  evaluate:
    if: github.event_name != 'issue_comment' && (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write, statuses: write}
    concurrency: {group: "oloproof-${{ github.event.number || github.ref }}", cancel-in-progress: true}
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 2, persist-credentials: false}
      - uses: OWNER/oloproof-action/gate@v1
        # env: {OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}"}
  command:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/oloproof')
    runs-on: ubuntu-latest
    permissions: {actions: write, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: OWNER/oloproof-action@v1
