# A tag such as v1.2.0 publishes the image, the action that names it, and the wheel. See .github/release.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions: {}
jobs:
  build:
    runs-on: ubuntu-latest
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - run: make test
      - run: .venv/bin/uv build
      - uses: actions/upload-artifact@v7
        with: {name: dist, path: dist}
  release:
    needs: build
    runs-on: ubuntu-latest
    permissions: {contents: write, packages: write}
    concurrency: release
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v8
        with: {name: dist, path: dist}
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - run: gh auth setup-git
      - run: bash .github/release "$GITHUB_REF_NAME" "ghcr.io/$GITHUB_REPOSITORY" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
