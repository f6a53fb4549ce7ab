import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { build } from 'esbuild';

/** The SDK as it ships: bundled into CommonJS, far from any node_modules that it might load more from. */
export async function bundledSdk() {
  const folder = mkdtempSync(path.join(tmpdir(), 'sandpiper-sdk-'));
  const outfile = path.join(folder, 'e2b.js');
  try {
    await build({
      absWorkingDir: path.resolve(import.meta.dirname, '../../..'),
      stdin: { contents: "export * from 'e2b'", resolveDir: import.meta.dirname },
      bundle: true,
      platform: 'node',
      target: 'node20',
      minifySyntax: true,
      define: { 'import.meta.url': 'importMetaUrl' },
      inject: ['scripts/import-meta-url.mjs'],
      outfile,
    });
    return { ...createRequire(outfile)(outfile) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
