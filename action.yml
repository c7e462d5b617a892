name: Skewgate
description: Puts `skewgate` on the PATH. The binary is cached, so only the first run builds it.
runs:
  using: composite
  steps:
    # `hashFiles` sees only the caller's workspace, and a branch's name does not say what is in it.
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find Cargo.toml Cargo.lock model reference conformance -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | git hash-object --stdin)
        echo "key=skewgate-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$digest" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/skewgate
        key: ${{ steps.source.outputs.key }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$rust" --profile minimal --no-self-update
        cargo "+$rust" install --locked --path conformance --root "$RUNNER_TEMP/skewgate"
    # Now, and not at the job's end, which saves nothing if a check has failed.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/skewgate
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      run: echo "$RUNNER_TEMP/skewgate/bin" >>"$GITHUB_PATH"
