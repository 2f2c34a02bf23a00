# A tag such as v1.2.0 publishes the image, the actions that name it, and the wheel. See .github/release.
# Any job can be run again. The release moves the tag, so each checkout names its commit instead.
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
        with: {ref: "${{ github.sha }}", persist-credentials: false}
      - run: make test
      - run: .venv/bin/uv build
      - uses: actions/upload-artifact@v7
        with: {name: dist, path: dist, overwrite: true}
  image:
    needs: build
    runs-on: ubuntu-latest
    permissions: {contents: write, packages: write}
    concurrency: release
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
        with: {ref: "${{ github.sha }}", persist-credentials: false}
      - uses: docker/setup-qemu-action@v4
        with: {cache-image: false}
      - uses: docker/setup-buildx-action@v4
        with: {cache-binary: false}
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - run: gh auth setup-git
      - run: bash .github/release "$GITHUB_REF_NAME" "ghcr.io/$GITHUB_REPOSITORY" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
  announce:
    needs: image
    runs-on: ubuntu-latest
    permissions: {contents: write}
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v8
        with: {name: dist, path: dist}
      - run: gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
      - run: gh release upload "$GITHUB_REF_NAME" dist/* --clobber
