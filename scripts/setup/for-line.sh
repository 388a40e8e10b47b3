# What the tests of workspaces and toolchains need.
need git-lfs git-lfs
need ssh-keygen openssh-client
need /usr/share/doc/python3-venv python3-venv
npm_tool pnpm pnpm@10.34.11
