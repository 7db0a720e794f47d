"""hangsnoop's cost, beside its peers. See docs/performance.md."""
