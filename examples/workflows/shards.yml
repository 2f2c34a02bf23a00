# A long suite, split over four jobs. The shards hold the provider's key and a token that can only
# read; the job that can write runs no code of the pull request.
name: Oloproof
on:
  pull_request: {types: [opened, synchronize, reopened, edited]}
  push: {branches: [main]} # stores main's answers, so that pull requests pay only for their own
  issue_comment: {types: [created]} # zizmor: ignore[dangerous-triggers] its job runs no code of the pull request
concurrency: # a comment or an edit of the title gets a group of its own, so that it cancels nothing
  group: >-
    oloproof-${{ github.event_name != 'issue_comment' &&
    (github.event.action != 'edited' || github.event.changes.base) &&
    github.ref || github.run_id }}
  cancel-in-progress: true
jobs:
  evaluate:
    if: github.event_name != 'issue_comment' && (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: read, statuses: read}
    strategy: {fail-fast: false, matrix: {shard: [1, 2, 3, 4]}}
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 2, persist-credentials: false}
      - uses: OWNER/oloproof-action/gate@v1
        with: {shard: "${{ matrix.shard }}/4"}
        # env: {OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}"}
  publish:
    needs: evaluate
    if: always() && github.event_name == 'pull_request' && (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 2, persist-credentials: false}
      - uses: OWNER/oloproof-action/gate@v1
        with: {mode: publish}
  command:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/oloproof')
    runs-on: ubuntu-latest
    permissions: {actions: write, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: OWNER/oloproof-action@v1
