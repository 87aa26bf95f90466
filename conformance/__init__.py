"""Run other projects' test suites on an array namespace, and report the results."""
