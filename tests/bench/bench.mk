.PHONY: bench

# Some rows only: make bench ROWS='ready check'
bench: all $(BUILD)/tests/tools/locate_libc $(DIST)/hangsnoop
	$(Q)tests/bench/run $(ROWS)
