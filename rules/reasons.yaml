# What the commonest commands do, in the words that a question shows.
#
# Under each effect, a key lists programs with their subcommands, in which `*` stands for any text. The first match counts.

create:
  git commit: records a commit
  git branch, git checkout, git switch: makes a branch
  git tag: makes a tag
  git clone: copies a repository
  git init: starts a repository
  git worktree add: makes a worktree
  gh pr create: opens a pull request
  gh issue create: opens an issue
  gh * comment, gh pr review: posts in your name
  gh release create: publishes a release
  docker* pull: downloads an image
  curl, wget: saves a download

update:
  git add, git stage: stages changes
  git commit: replaces the last commit
  git push: sends commits to a remote
  git fetch: downloads commits
  git pull: downloads commits and merges them
  git merge, git cherry-pick, git revert, git am: adds commits to this branch
  git rebase: rewrites this branch's commits
  git checkout, git switch: switches branch, or replaces files with a commit's
  git stash pop, git stash apply: puts stashed changes back
  git stash, git stash push, git stash save: sets uncommitted changes aside
  git reset: moves the branch or unstages changes
  git restore, git rm: changes what is staged
  git apply, patch: applies a patch
  gh pr merge: merges a pull request
  gh * close: closes it for everyone
  gh workflow run, gh run rerun: starts a workflow
  cargo fmt, go fmt, deno fmt, ruff format, terraform fmt, black: reformats files
  cargo add, cargo update, go get, go mod tidy, uv lock: changes the project's dependencies
  cargo publish: publishes a package
  docker* stop, docker* kill: stops containers
  docker* push: uploads an image
  kubectl *, helm upgrade, helm rollback: changes a cluster, or which one is used

exec:
  npm publish, pnpm publish, uv publish: publishes a package
  npm install, npm i, npm ci, npm add, pnpm install, pnpm i, pnpm add, yarn install, yarn add, bun install, bun add: &installs
    installs packages, which can run their own scripts
  "*pip* install, uv add, uv sync, poetry install, cargo install, go install, brew install, apt* install": *installs
  npm run *, pnpm run *, yarn run *, bun run *, npm start: runs a script of the project
  npm test, pnpm test, yarn test, bun test, cargo test, go test, pytest, jest, vitest: runs the project's tests
  cargo build, cargo check, cargo clippy, cargo doc: compiles the project, which runs its build scripts
  make: runs recipes of the project's Makefile
  npx, bunx, uvx, pnpm dlx: runs a package's program, downloading it if need be
  docker* run, docker* up: starts containers
  docker* exec, kubectl exec: runs a command in a container
  docker* build: builds an image, which runs its Dockerfile

delete:
  git reset, git checkout, git switch, git restore: discards uncommitted changes
  git clean: deletes files that are not in git
  git branch: deletes a branch
  git stash *: discards stashed changes
  git worktree remove: deletes a worktree
  docker* down: removes containers, and with `-v` their data
  docker* prune: removes all that is not in use
  kubectl delete: deletes from a cluster
  kill, pkill, killall: ends processes
