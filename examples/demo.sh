#!/bin/sh
# Hands the bundled Claude Code conversation to Codex and back, in a home folder of its own.
set -eu
example="$(cd "$(dirname "$0")" && pwd)/claude-code.jsonl"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/shop"
cd "$scratch/shop"

run() {
    printf '\n$ dragoman %s\n' "$*"
    env -i HOME="$scratch" PATH="$PATH" LANG=C.UTF-8 TERM="${TERM:-dumb}" dragoman "$@"
}

cp "$example" .
run show claude-code.jsonl
run handoff claude-code.jsonl --to codex --cwd .
run handoff --to claude-code
run list
run convert claude-code.jsonl --to openai-chat -o request.json
