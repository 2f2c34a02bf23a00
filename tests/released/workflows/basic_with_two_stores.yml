name: Oloproof
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  push:
    branches: [main] # stores main's answers, so that pull requests pay only for their own
  issue_comment: # zizmor: ignore[dangerous-triggers] its job runs no code of the pull request
    types: [created]
permissions: {}
jobs:
  evaluate:
    if: >- # an edit counts only if it changes the base branch
      github.event_name != 'issue_comment' &&
      (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write, statuses: write}
    concurrency: {group: "oloproof-${{ github.event.number || github.ref }}", cancel-in-progress: true}
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 2, persist-credentials: false}
      - uses: actions/cache@v6 # what `setup` downloads
        with:
          path: .oloproof-downloads
          key: downloads/oloproof/${{ hashFiles('**/*.lock', '**/*-lock.*', '**/requirements*.txt', '**/pyproject.toml', '**/oloproof.yaml') }}
          restore-keys: downloads/oloproof/
      - uses: actions/cache/restore@v6 # main's newest store
        id: main
        if: github.event.number
        with:
          path: .oloproof-action
          key: oloproof/main/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: oloproof/main/
      - run: mv .oloproof-action .oloproof-main # the action merges it into the next one
        if: steps.main.outputs.cache-matched-key
      - uses: actions/cache/restore@v6 # this pull request's own store
        with:
          path: .oloproof-action
          key: oloproof/${{ github.event.number || 'main' }}/${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: oloproof/${{ github.event.number || 'main' }}/
      - uses: OWNER/oloproof-action@v1
        # env: {OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}"}
      - uses: actions/cache/save@v6
        if: always()
        with:
          path: .oloproof-action
          key: oloproof/${{ github.event.number || 'main' }}/${{ github.run_id }}-${{ github.run_attempt }}
  command:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/oloproof')
    runs-on: ubuntu-latest
    permissions: {actions: write, contents: read, pull-requests: write, statuses: write}
    steps:
      - uses: OWNER/oloproof-action@v1
