import path from 'node:path';

export const NODE_BUNDLE = {
  platform: 'node',
  target: 'node20',
  // Its main file loads its parts in a way that no bundler can follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  // The last three are optional accelerators, which their users do without.
  external: ['vscode', '@lydell/node-pty', 'bufferutil', 'utf-8-validate', 'msgpackr-extract'],
  define: { 'import.meta.url': 'importMetaUrl' },
  inject: [path.join(import.meta.dirname, 'import-meta-url.mjs')],
};

export const BROWSER_BUNDLE = {
  platform: 'browser',
  target: 'es2022',
  // v86 reaches for these only under Node.
  external: ['fs', 'crypto', 'perf_hooks', 'node:*'],
};
