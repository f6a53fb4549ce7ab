// Builds the bundles into dist/. With names as arguments, builds only those.
import { createHash } from 'node:crypto';
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { BROWSER_BUNDLE, NODE_BUNDLE } from './scripts/bundle-options.mjs';
import { noticesFor } from './scripts/notices.mjs';

const root = import.meta.dirname;
const dist = path.join(root, 'dist');
const { version } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));

const BUNDLES = {
  'extension.js': {
    ...NODE_BUNDLE,
    entryPoints: ['extension/editor/extension.ts'],
    // The extension host logs an error whenever a library looks at this.
    define: { ...NODE_BUNDLE.define, navigator: 'undefined' },
  },
  'cli.js': {
    platform: 'node',
    entryPoints: ['extension/cli/launcher.ts'],
    banner: { js: '#!/usr/bin/env node' },
  },
  'cli-main.js': {
    ...NODE_BUNDLE,
    entryPoints: ['extension/cli/main.ts'],
    alias: { ...NODE_BUNDLE.alias, https: './scripts/no-tls.mjs', tls: './scripts/no-tls.mjs' },
  },
  'mcp.js': { ...NODE_BUNDLE, entryPoints: ['extension/cli/mcp/server.ts'] },
  'report/page.js': { ...BROWSER_BUNDLE, entryPoints: ['webview/report/page.ts'] },
  'report/page.css': { entryPoints: ['webview/report/page.css'] },
  'screen/page.js': { ...BROWSER_BUNDLE, entryPoints: ['webview/screen/page.ts'] },
  'screen/page.css': { entryPoints: ['webview/screen/page.css'] },
  'service/main.js': { ...NODE_BUNDLE, entryPoints: ['extension/service/main.ts'] },
  'service/local-agent.js': { ...NODE_BUNDLE, entryPoints: ['extension/providers/local/inner/main.ts'] },
  'service/v86-worker.js': { ...NODE_BUNDLE, entryPoints: ['extension/providers/v86/worker.ts'] },
  'service/screen-worker.js': {
    ...NODE_BUNDLE,
    entryPoints: ['extension/service/features/terminals/screen-worker.ts'],
  },
  'service/daytona-sdk.js': {
    ...NODE_BUNDLE,
    entryPoints: ['extension/providers/daytona/sdk.ts'],
    // It takes its settings from the provider alone, never from the environment that the service started in.
    define: { ...NODE_BUNDLE.define, 'process.env': '{}' },
  },
  'service/v86.wasm': { entryPoints: ['node_modules/v86/build/v86.wasm'], loader: { '.wasm': 'copy' } },
  'service/webview/page.js': { ...BROWSER_BUNDLE, entryPoints: ['webview/page.ts'] },
  'service/webview/page.css': { entryPoints: ['webview/page.css'] },
  'service/webview/worker.js': { ...BROWSER_BUNDLE, entryPoints: ['webview/worker.ts'] },
};

const asked = process.argv.slice(2);
const chosen = Object.keys(BUNDLES).filter(
  (name) => !asked.length || asked.some((word) => name.includes(word)),
);

const results = await Promise.all(
  chosen.map((name) =>
    build({
      absWorkingDir: root,
      bundle: true,
      metafile: true,
      minifySyntax: true,
      minifyWhitespace: true,
      logLevel: 'warning',
      outfile: path.join(dist, name),
      ...BUNDLES[name],
    }),
  ),
);

rmSync(path.join(dist, 'code-cache'), { recursive: true, force: true });

const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const notices = noticesFor([...inputs, 'node_modules/@lydell/node-pty']);
writeFileSync(path.join(dist, 'THIRD-PARTY-NOTICES.txt'), notices);
copyFileSync(path.join(root, 'extension/editor/public-api.ts'), path.join(dist, 'api.d.ts'));

// A client compares this with the running service's, to tell whether that is the same, older or newer.
const hash = createHash('sha256');
for (const name of chosen.filter((name) => name.startsWith('service/'))) {
  hash.update(readFileSync(path.join(dist, name)));
}
const id = hash.digest('hex').slice(0, 16);
writeFileSync(path.join(dist, 'build.json'), JSON.stringify({ version, id, builtAt: Date.now() }));
