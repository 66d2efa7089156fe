// The generator needs the compiler API of TypeScript 6, which TypeScript 7 lacks.
import { defineConfig } from "@hey-api/openapi-ts";

export default defineConfig({
  input: "./openapi.json",
  // Node runs TypeScript itself if imports name their files in full.
  output: { path: "made", module: { extension: ".ts" } },
});
