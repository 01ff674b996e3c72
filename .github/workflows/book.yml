name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  BAYESNP_DATA: ${{ github.workspace }}/.data_cache

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - run: .ci/run
        env:
          CHROMIUM: google-chrome # the runner has it, and Ubuntu's chromium is a snap
      - uses: ./.github/actions/keep-data
        if: always()
      - uses: actions/upload-pages-artifact@v4
        with:
          path: _build/html
      - uses: actions/upload-artifact@v4
        if: hashFiles('_build/colab/**') != ''
        with:
          name: colab
          path: _build/colab

  library:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      NUMBA_BOUNDSCHECK: 1
      OMP_NUM_THREADS: 1
      OPENBLAS_NUM_THREADS: 1
      VECLIB_MAXIMUM_THREADS: 1
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - run: python -m pip install --constraint constraints.txt --editable ".[test]"
      - run: bayesnp data download
      - uses: ./.github/actions/keep-data
        if: always()
      - run: python -m pytest -n 3 --dist loadgroup --ignore tests/book

  publish:
    if: github.ref == 'refs/heads/main' && github.event_name == 'push'
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
      # A pattern, unlike a name, may match nothing: the copies need repository_url.
      - uses: actions/download-artifact@v5
        with:
          pattern: colab
          merge-multiple: true
      - name: Replace the branch that Colab opens
        if: hashFiles('**/*.ipynb') != ''
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --quiet --initial-branch colab
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git add .
          git commit --quiet --message "Copy the notebooks of $GITHUB_SHA for Colab"
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" colab
