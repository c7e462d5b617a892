name: Skewgate
description: Puts `skewgate` on the PATH. It takes a tag's released binary, or else builds one and caches it.
inputs:
  commands:
    description: >-
      `all`, or a quicker build: `check` has only check, init, plan, audit, export and explore, and
      `suite` adds conform, verify and traces.
      A released binary has them all.
    default: all
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        COMMANDS: ${{ inputs.commands }}
        RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
      run: |
        case $COMMANDS in
          all) echo "feature=cli" ;;
          check | suite) echo "feature=$COMMANDS" ;;
          *) echo "commands must be all, suite or check" >&2 && exit 2 ;;
        esac >>"$GITHUB_OUTPUT"
        bash .github/fetch-binary "$RELEASE" "$RUNNER_TEMP/skewgate/bin"
        echo "$RUNNER_TEMP/skewgate/bin" >>"$GITHUB_PATH"
        [ ! -x "$RUNNER_TEMP/skewgate/bin/skewgate" ] || exit 0
        # `hashFiles` sees only the caller's workspace, and a branch's name does not say what is in it.
        digest=$(find Cargo.toml Cargo.lock model reference conformance -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | git hash-object --stdin)
        echo "key=skewgate-$COMMANDS-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$digest" >>"$GITHUB_OUTPUT"
    - id: cache
      if: steps.source.outputs.key
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/skewgate
        key: ${{ steps.source.outputs.key }}
    - if: steps.source.outputs.key && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        FEATURE: ${{ steps.source.outputs.feature }}
      run: |
        rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$rust" --profile minimal --no-self-update
        cargo "+$rust" install --locked --path conformance --no-default-features --features "$FEATURE" --root "$RUNNER_TEMP/skewgate"
    # Now, and not at the job's end, which saves nothing if a check has failed.
    - if: steps.source.outputs.key && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/skewgate
        key: ${{ steps.source.outputs.key }}
