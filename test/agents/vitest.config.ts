import { defineConfig } from "vitest/config";

export default defineConfig({
  // The verbose reporter gives the reason for each skip.
  test: { include: ["test/agents/*.test.ts"], testTimeout: 240_000, reporters: ["verbose"] },
});
