name: jidoka check
description: Run jidoka's gates on a pull request or a push, whoever wrote it. No agent and no token are needed.
branding: { icon: check-circle, color: green }

inputs:
  base:
    description: What to compare with. By default, where the commit left the pull request's target or the default branch.
    default: ""
  ref:
    description: The commit to check.
    default: HEAD
  working-directory:
    description: The checkout, made with `fetch-depth` 0.
    default: .

outputs:
  status:
    description: accepted, rejected, waiting or blocked.
    value: ${{ steps.check.outputs.status }}
  result:
    description: The path of a file that holds the Result as JSON.
    value: ${{ steps.check.outputs.result }}

runs:
  using: composite
  steps:
    - name: Set up the sandbox
      if: runner.os == 'Linux'
      shell: bash
      run: |
        command -v bwrap >/dev/null || { sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap; }
        if [ "$(sysctl -n kernel.apparmor_restrict_unprivileged_userns 2>/dev/null)" = 1 ]; then
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
        fi
    - name: Build jidoka
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm ci --include=dev --ignore-scripts --no-audit --no-fund && npm run --silent build
    - name: Check
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs go in as variables, so that a branch's name never becomes part of the script.
      env:
        BASE: ${{ inputs.base }}
        REF: ${{ inputs.ref }}
      run: |
        export JIDOKA_HOME="${JIDOKA_HOME:-$RUNNER_TEMP/jidoka}"
        result="$RUNNER_TEMP/jidoka-result.json"
        code=0
        node "$GITHUB_ACTION_PATH/dist/bin.js" check --json ${BASE:+"--base=$BASE"} -- "$REF" >"$result" || code=$?
        echo "result=$result" >>"$GITHUB_OUTPUT"
        echo "status=$(node -p 'require(process.argv[1]).status ?? "blocked"' "$result")" >>"$GITHUB_OUTPUT"
        exit $code
