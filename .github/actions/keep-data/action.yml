name: Keep data
description: Save what this job downloaded, whether or not it got everything.
runs:
  using: composite
  steps:
    # A cache cannot be overwritten, so each has a new key, and the newest is restored.
    - uses: actions/cache/save@v4
      if: always() && hashFiles('.data_cache/**') != env.RESTORED_DATA
      with:
        path: .data_cache
        key: data-${{ github.run_id }}-${{ github.run_attempt }}-${{ hashFiles('.data_cache/**') }}
        enableCrossOsArchive: true
