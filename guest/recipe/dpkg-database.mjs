import { createHash } from 'node:crypto';
import { appendFile, mkdir, readdir, readFile, rename, rmdir, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { run } from './run.mjs';

/**
 * Unpacks packages into `root` and records them as dpkg would, so that apt and dpkg work there. The
 * packages' install scripts are kept but not run: they need root and an i386 system.
 */
export async function installPackages(root, packages) {
  const database = join(root, 'var/lib/dpkg');
  for (const name of ['info', 'triggers', 'updates']) await mkdir(join(database, name), { recursive: true });
  // Without this file, dpkg's first run fires every package's triggers, which takes most of a minute.
  await appendFile(join(database, 'triggers', 'Unincorp'), '');
  await writeFile(join(database, 'info/format'), '1\n');
  await writeFile(join(database, 'available'), '');

  const listings = await extractAll(packages, root);
  for (const { name, deb } of packages) {
    const paths = listings.get(deb);
    const controlFolder = join(database, 'tmp.ci');
    await run(['dpkg-deb', '--control', deb, controlFolder]);
    const control = await readFile(join(controlFolder, 'control'), 'utf8');
    const id = /^Multi-Arch: same$/m.test(control) ? `${name}:i386` : name;

    let entry = `${control.trimEnd()}\nStatus: install ok installed\n`;
    for (const member of await readdir(controlFolder)) {
      const kept = join(database, 'info', `${id}.${member}`);
      await rename(join(controlFolder, member), kept);
      if (member === 'conffiles') entry += await describeConffiles(root, await readFile(kept, 'utf8'));
      if (member === 'triggers') await registerTriggers(database, id, await readFile(kept, 'utf8'));
    }
    await rmdir(controlFolder);
    await writeFile(
      join(database, 'info', `${id}.list`),
      paths.map((path) => `${path}\n`),
    );
    await appendFile(join(database, 'status'), `${entry}\n`);
  }
}

/** One package at a time for each processor. Returns the paths of each, by its file. */
async function extractAll(packages, root) {
  const listings = new Map();
  const waiting = packages.values();
  const work = async () => {
    for (const { deb } of waiting) listings.set(deb, await extract(deb, root));
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  return listings;
}

/** Returns the paths as dpkg lists them. Unlike `dpkg-deb --extract`, this keeps /bin a link into /usr. */
async function extract(deb, root) {
  const tar = 'tar -xpv --keep-directory-symlink --no-same-owner --quoting-style=literal';
  const listing = await run(['bash', '-o', 'pipefail', '-c', `dpkg-deb --fsys-tarfile "$0" | ${tar}`, deb], {
    cwd: root,
  });
  return listing
    .trimEnd()
    .split('\n')
    .map((path) => path.replace(/^\.|\/$/g, '') || '/.');
}

async function describeConffiles(root, conffiles) {
  let field = '';
  for (const path of conffiles.match(/^\/.+/gm) ?? []) {
    const content = await readFile(join(root, path));
    field += ` ${path} ${createHash('md5').update(content).digest('hex')}\n`;
  }
  return field && `Conffiles:\n${field}`;
}

async function registerTriggers(database, id, triggers) {
  for (const [, kind, trigger] of triggers.matchAll(/^(interest\S*)\s+(\S+)/gm)) {
    const owner = kind === 'interest-noawait' ? `${id}/noawait` : id;
    const [file, line] = trigger.startsWith('/') ? ['File', `${trigger} ${owner}`] : [trigger, owner];
    await appendFile(join(database, 'triggers', file), `${line}\n`);
  }
}
