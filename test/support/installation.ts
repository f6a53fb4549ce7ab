import { cpSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { build } from 'esbuild';
import { NODE_BUNDLE } from '../../scripts/bundle-options.mjs';
import { DIST } from './cli';

/** Another installation of the built product, as another version. The caller removes `root`. */
export function copyInstallation(stamp: { version?: string; id: string }) {
  const root = mkdtempSync(path.join(tmpdir(), 'sandpiper-install-'));
  const dist = path.join(root, 'dist');
  for (const name of ['cli.js', 'cli-main.js', 'service'])
    cpSync(path.join(DIST, name), path.join(dist, name), { recursive: true });
  symlinkSync(path.join(DIST, 'guest'), path.join(dist, 'guest'));
  symlinkSync(path.join(DIST, '../node_modules'), path.join(root, 'node_modules'));
  const original = JSON.parse(readFileSync(path.join(DIST, 'build.json'), 'utf8'));
  writeFileSync(path.join(dist, 'build.json'), JSON.stringify({ ...original, ...stamp }));
  return { root, dist };
}

/** An installation whose service is wired up by another entry file. */
export async function installWithService(entry: string) {
  const { root, dist } = copyInstallation({ id: 'rewired' });
  await build({
    ...NODE_BUNDLE,
    bundle: true,
    entryPoints: [entry],
    outfile: path.join(dist, 'service/main.js'),
  });
  return { root, dist };
}
