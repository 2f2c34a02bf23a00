# A long suite, split over four jobs. The shards hold the provider's key and a token that can only
# read; the job that can write runs no code of the pull request.
name: Oloproof
on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: a new base branch needs a new decision
  push:
    branches: [main] # stores main's answers, so that pull requests pay only for their own
  issue_comment: # zizmor: ignore[dangerous-triggers] its job runs no code of the pull request
    types: [created]
permissions: {}
concurrency: # a comment gets a group of its own, so that it cancels nothing
  group: oloproof-${{ github.event_name == 'issue_comment' && github.run_id || github.ref }}
  cancel-in-progress: true
jobs:
  evaluate:
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: read, statuses: read}
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}/4
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 2, persist-credentials: false}
      - uses: actions/cache/restore@v6
        with:
          path: .oloproof-action
          key: oloproof/${{ env.SHARD }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: oloproof/${{ env.SHARD }}/
      - uses: OWNER/oloproof-action@v1
        with: {mode: evaluate, shard: "${{ env.SHARD }}"}
        # env: {OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}"}
      - uses: actions/cache/save@v6
        if: always()
        with:
          path: .oloproof-action
          key: oloproof/${{ env.SHARD }}/${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: oloproof-shard-${{ matrix.shard }}
          path: oloproof-evidence
          if-no-files-found: ignore
          overwrite: true
  publish:
    needs: evaluate
    if: always() && github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 2, persist-credentials: false}
      - uses: actions/download-artifact@v8
        continue-on-error: true # a lost shard still gets a status that says so
        with: {pattern: "oloproof-shard-*", path: oloproof-evidence}
      - uses: OWNER/oloproof-action@v1
        with: {mode: publish}
  command:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/oloproof')
    runs-on: ubuntu-latest
    permissions: {actions: write, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: OWNER/oloproof-action@v1
