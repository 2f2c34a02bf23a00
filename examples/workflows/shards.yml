# A long suite, split over four jobs. The shards hold the provider's key and a token that can only
# read; the job that can write runs no code of the pull request.
name: Oloproof
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  push:
    branches: [main] # stores main's answers, so that pull requests pay only for their own
  issue_comment: # zizmor: ignore[dangerous-triggers] its job runs no code of the pull request
    types: [created]
permissions: {}
concurrency: # a comment or an edit of the title gets a group of its own, so that it cancels nothing
  group: >-
    oloproof-${{ github.event_name != 'issue_comment' &&
    (github.event.action != 'edited' || github.event.changes.base) &&
    github.ref || github.run_id }}
  cancel-in-progress: true
jobs:
  evaluate:
    if: >- # an edit counts only if it changes the base branch
      github.event_name != 'issue_comment' &&
      (github.event.action != 'edited' || github.event.changes.base)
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
      - uses: actions/cache@v6 # what `setup` downloads
        with:
          path: .oloproof-downloads
          key: downloads/oloproof/shard-${{ env.SHARD }}/${{ hashFiles('**/*.lock', '**/*-lock.*', '**/requirements*.txt', '**/pyproject.toml', '**/oloproof.yaml') }}
          restore-keys: downloads/oloproof/shard-${{ env.SHARD }}/
      - uses: actions/cache/restore@v6 # main's newest store
        id: main
        if: github.event.number
        with:
          path: .oloproof-action
          key: oloproof/shard-${{ env.SHARD }}/main/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: oloproof/shard-${{ env.SHARD }}/main/
      - run: mv .oloproof-action .oloproof-main # the action merges it into the next one
        if: steps.main.outputs.cache-matched-key
      - uses: actions/cache/restore@v6 # this pull request's own store
        with:
          path: .oloproof-action
          key: oloproof/shard-${{ env.SHARD }}/${{ github.event.number || 'main' }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: oloproof/shard-${{ env.SHARD }}/${{ github.event.number || 'main' }}/
      - uses: OWNER/oloproof-action@v1
        with: {mode: evaluate, shard: "${{ env.SHARD }}"}
        # env: {OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}"}
      - uses: actions/cache/save@v6
        if: always()
        with:
          path: .oloproof-action
          key: oloproof/shard-${{ env.SHARD }}/${{ github.event.number || 'main' }}/${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: oloproof-shard-${{ matrix.shard }}
          path: oloproof-evidence
          if-no-files-found: ignore
          overwrite: true
  publish:
    needs: evaluate
    if: >-
      always() && github.event_name == 'pull_request' &&
      (github.event.action != 'edited' || github.event.changes.base)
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
