# GitHub's own API descriptions, which the fake GitHub is held to. At 400 MB they are too large for a devDependency.
[ "$level" = test ] || [ "$level" = long ] || return 0
npm_tool openapi @octokit/openapi@24.0.0 @octokit/graphql-schema@16.0.0
