"""Runs other projects' test suites, unedited, against tenferro_xp. See docs/conformance.md."""
