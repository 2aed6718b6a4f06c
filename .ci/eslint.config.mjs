// eslint's recommended rules, for the plugin in hooks/. scripts/require.sh installs the packages.
import { createRequire } from "node:module";

const require = createRequire(new URL("../.tools/npm/", import.meta.url));

export default [
  require("@eslint/js").configs.recommended,
  { languageOptions: { globals: { AbortController: "readonly", process: "readonly" } } },
];
