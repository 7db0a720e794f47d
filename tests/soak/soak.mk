.PHONY: soak
soak:
	$(Q)tests/run -n0 -s --timeout=0 tests/soak/soak.py
