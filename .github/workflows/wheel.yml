# Builds and tries the wheel. A tag such as v0.2.0 also makes a release that holds it.
# Untried: the make targets have run, but this file has not.
name: wheel

on:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          # The libraries, and the downloads that their notices come from.
          path: |
            ~/.cache/robospool/wheel
            ~/.cache/rattler/cache/pkgs
          key: wheel-${{ hashFiles('tools/wheel/*.txt', 'tools/wheel/packages.yml', 'tools/wheel/environment.sh') }}
      - run: make wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl

  test:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: wheel
          path: dist
      - run: sudo make test-wheel

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheel
          path: dist
      - name: Publish the wheel, whose version must be the tag's
        run: gh release create "$GITHUB_REF_NAME" dist/robospool-"${GITHUB_REF_NAME#v}"-*.whl --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
