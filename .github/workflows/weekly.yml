# GitHub switches off a scheduled workflow after 60 days without activity in the
# repository. In a file of its own, the schedule cannot take the checks with it.
name: Weekly

on:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

env:
  BAYESNP_DATA: ${{ github.workspace }}/.data_cache

jobs:
  checks:
    uses: ./.github/workflows/book.yml
    # A caller must allow what any job there asks for, though publish is skipped.
    permissions:
      contents: write
      id-token: write
      pages: write

  at-length:
    strategy:
      fail-fast: false
      matrix:
        target: [reproduce, verify, test, test-lowest]
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - run: make data
        timeout-minutes: 15
      - uses: ./.github/actions/keep-data
        if: always()
      - run: make ${{ matrix.target }}
        timeout-minutes: 335 # GitHub cancels the job at 360, which would skip the upload
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && matrix.target == 'reproduce' }}
        with:
          name: reproduced
          path: |
            results
            book/**/*.ipynb
            notebooks/**/*.ipynb
