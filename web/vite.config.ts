import { defineConfig } from "vite";
import { ROUTES } from "../src/server/contract/routes.js";

const addresses = Object.entries(ROUTES).map(([name, { method, path }]) => [name, `${method} ${path}`]);

export default defineConfig({
  define: { ADDRESSES: JSON.stringify(Object.fromEntries(addresses)) },
  logLevel: "error",
  // Nothing is inlined, since the content security policy allows only files.
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    license: { fileName: "licences.md" },
  },
});
