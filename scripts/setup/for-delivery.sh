# GitHub's OpenAPI description, which the fake GitHub is held to. At 400 MB it is too large for a devDependency.
[ "$level" = test ] || [ "$level" = long ] || return 0
npm_tool openapi @octokit/openapi@24.0.0
