// Spares a test the first boot of Linux, by giving it what a user has after theirs.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

const DIST = path.resolve(import.meta.dirname, '../../dist');
const KEPT = path.join(DIST, '../node_modules/.cache/sandpiper-first-boot');
const IMAGES = 'providers/v86/images';

/** For a new `SANDPIPER_HOME`. */
export function warmHome(home: string) {
  warmProviderFolder(path.join(home, path.dirname(IMAGES)));
}

/** For the `folder` of the v86 provider's context. */
export function warmProviderFolder(folder: string) {
  copyTree(afterFirstBoot(), path.join(folder, path.basename(IMAGES)));
}

/** On Windows, Node 22's `cpSync` crashes over a path that is not ASCII. */
function copyTree(source: string, target: string) {
  mkdirSync(target, { recursive: true });
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [path.join(source, entry.name), path.join(target, entry.name)];
    if (entry.isDirectory()) copyTree(from, to);
    else if (entry.name !== 'root.squashfs' || !tryLink(from, to)) copyFileSync(from, to);
  }
}

/** The system is large, and nothing writes to it. A link cannot cross disks. */
function tryLink(from: string, to: string) {
  try {
    linkSync(from, to);
    return true;
  } catch {
    return false;
  }
}

/** Made by the product, once for each image and service. Only the latest is kept. */
function afterFirstBoot() {
  const key = createHash('sha256');
  for (const file of ['guest/manifest.json', 'service/main.js', 'service/v86-worker.js']) {
    key.update(readFileSync(path.join(DIST, file)));
  }
  const kept = path.join(KEPT, key.digest('hex').slice(0, 16));
  if (existsSync(kept)) return kept;

  const home = mkdtempSync(path.join(tmpdir(), 'sandpiper-home-'));
  const env = { ...process.env, SANDPIPER_HOME: home };
  const sandpiper = (...args) =>
    execFileSync(process.execPath, [path.join(DIST, 'cli.js'), ...args], { env });
  mkdirSync(KEPT, { recursive: true });
  for (const name of readdirSync(KEPT).filter((other) => !other.startsWith(path.basename(kept)))) {
    rmSync(path.join(KEPT, name), { recursive: true, force: true });
  }
  const draft = mkdtempSync(`${kept}-`);
  try {
    sandpiper('boot', '--provider', 'v86');
    copyTree(path.join(home, IMAGES), draft);
    renameSync(draft, kept);
  } catch (error) {
    // Another test may have been quicker.
    if (!existsSync(kept)) throw error;
  } finally {
    sandpiper('service', 'stop');
    for (const folder of [home, draft]) rmSync(folder, { recursive: true, force: true });
  }
  return kept;
}
