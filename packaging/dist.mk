DIST := build/dist
DIST_NAME := hangsnoop-$(VERSION)-x86_64
TARBALL := build/$(DIST_NAME).tar.gz

.PHONY: dist

dist: $(TARBALL)

build/launcher: packaging/launcher.c
	$(call say,CC)
	$(Q)mkdir -p $(@D) && $(CC) -D_GNU_SOURCE -O2 $(WARNINGS) -static -s -o $@ $<

# The folder alone, which is all that the guests need: make build/dist/hangsnoop
$(DIST)/hangsnoop: build/launcher $(BUILD)/hangsnoop packaging/bundle packaging/licences
	$(call say,DIST)
	$(Q)packaging/bundle build/launcher $(BUILD)/hangsnoop $(DIST)
	$(Q)strip --strip-debug $(DIST)/lib/program
	$(Q)packaging/licences $(DIST)
	$(Q)cp -r LICENSE LICENSES $(wildcard README.md) $(DIST)/

$(TARBALL): $(DIST)/hangsnoop
	$(call say,TAR)
	$(Q)tar -czf $@ -C build --sort=name --owner=0 --group=0 --transform 's/^dist/$(DIST_NAME)/' dist
