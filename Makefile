# Each target first installs what it lacks, and says so: see scripts/require.sh.
.PHONY: run build test install dist bench fuzz screenshots

CARGO = scripts/cargo.sh

# Panes inherit cube's environment, so make's own variables stay behind.
run: build
	@env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS "$${CARGO_TARGET_DIR:-target}/release/cube"

build:
	@$(CARGO) build --release

test:
	@scripts/require.sh test
	@$(CARGO) test --no-fail-fast

install:
	@$(CARGO) install --path . --force --target-dir "$${CARGO_TARGET_DIR:-target}"
	@command -v cube >/dev/null || echo "Add the folder named above to your PATH, then run: cube"

dist:
	@scripts/dist.sh

# `make bench ONLY=hook` runs one benchmark.
bench:
	@scripts/require.sh bench
	@$(CARGO) bench --bench cube -- $(ONLY)

# `make fuzz ONLY=shell` fuzzes one parser.
fuzz:
	@for name in $(or $(ONLY),shell rules screen keys text settings); do scripts/fuzz.sh $$name || exit; done

screenshots:
	@scripts/require.sh screenshots
	@$(CARGO) test --test screenshots
