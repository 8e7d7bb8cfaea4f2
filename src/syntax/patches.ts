// Patches, in Codex's format or as unified diffs.

/** Any text can begin like this, so it counts only where a patch is expected. */
export const isPatch = (text: string): boolean => /^\s*\*\*\* Begin Patch/.test(text);

const FILE_HEADER = /^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to):|\+\+\+) ([^\t\r\n]+)/m;

/** Each file that a patch names, with the lines that it adds or keeps there. */
export function filesOfPatch(patch: string): { path: string; text: string }[] {
  const parts = patch.split(FILE_HEADER);
  const files = [];
  for (let i = 1; i < parts.length; i += 2) {
    const lines = (parts[i + 1] as string).match(/(?<=^[+ ]).*/gm) ?? [];
    files.push({ path: (parts[i] as string).trim(), text: lines.join("\n") });
  }
  return files;
}
