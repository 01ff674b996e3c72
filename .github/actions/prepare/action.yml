name: Prepare
description: Set up Python, and restore the data that earlier runs downloaded.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        cache: pip
        cache-dependency-path: constraints.txt
    - uses: actions/cache/restore@v4
      with:
        path: .data_cache
        key: data-${{ github.run_id }}
        restore-keys: data-
        enableCrossOsArchive: true
    - name: Note what was restored, for keep-data
      run: echo "RESTORED_DATA=${{ hashFiles('.data_cache/**') }}" >> "$GITHUB_ENV"
      shell: bash
