"""The long tests that stand behind the promises of docs/reliability.md."""
