# A tag such as v1.2.0 publishes the wheel as a GitHub release, and the image under that tag and v1.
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
      - name: Check that the tag is the package's version
        run: ls "dist/oloproof_action-${GITHUB_REF_NAME#v}-py3-none-any.whl"
      - uses: actions/upload-artifact@v7
        with: {name: dist, path: dist}
  image:
    needs: build
    runs-on: ubuntu-latest
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - run: docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag action .
      - run: docker run --rm --network none action demo
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for tag in "$GITHUB_REF_NAME" "${GITHUB_REF_NAME%%.*}"; do
            docker tag action "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
            docker push "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
  release:
    needs: image
    runs-on: ubuntu-latest
    permissions: {contents: write}
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v8
        with: {name: dist, path: dist}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
      - name: Move the major version's tag, which workflows name
        run: |
          major=${GITHUB_REF_NAME%%.*}
          gh api --method PATCH "repos/$GH_REPO/git/refs/tags/$major" -f sha="$GITHUB_SHA" -F force=true ||
            gh api "repos/$GH_REPO/git/refs" -f ref="refs/tags/$major" -f sha="$GITHUB_SHA"
