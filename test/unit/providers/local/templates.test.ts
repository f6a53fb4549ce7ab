import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import path from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createLocalProvider } from '../../../../extension/providers/local/provider';
import { readFiles, temporaryFolder, writeFiles } from '../../../support/folders';
import { screenOf, sh } from '../../../support/processes';
import { operation } from '../../../support/provider-context';
import { NOTHING_SHIPPED, setUp } from './set-up';

async function booted() {
  const { provider, ref, boot, ...rest } = setUp();
  const sandbox = await boot();
  const save = async (saving = operation()) => {
    const folder = temporaryFolder();
    await provider.templates.save(ref, sandbox, folder, saving);
    return folder;
  };
  return { ...rest, provider, ref, sandbox, save };
}

/** A wheel is a zip of these. */
const WHEEL = {
  'wheel/greet.py': 'def main(): print("from pip")',
  'wheel/greet-1.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greet\nVersion: 1\n',
  'wheel/greet-1.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  'wheel/greet-1.dist-info/entry_points.txt': '[console_scripts]\npip-tool = greet:main\n',
  'wheel/greet-1.dist-info/RECORD': '',
};

it('keeps what npm and pip installed outside the workspace, on the PATH', async () => {
  const { context, provider, ref, sandbox, save } = await booted();
  writeFiles(path.join(ref.folder, 'local/workspace'), {
    ...WHEEL,
    'package.json': JSON.stringify({ name: 'tool', version: '1.0.0', bin: { 'npm-tool': 'tool.sh' } }),
    'tool.sh': '#!/bin/sh\necho from npm',
  });
  await sh(
    sandbox,
    `npm install -g --install-links . && cd wheel && python3 -m zipfile -c ../greet-1-py3-none-any.whl * &&
     /usr/bin/python3 -m pip install --no-index ../*.whl`,
    { env: { npm_config_offline: 'true', npm_config_registry: 'http://127.0.0.1:9' } },
  );
  const folder = await save();
  await provider.destroy(ref);

  const copy = context.newRef(provider);
  onTestFinished(() => provider.destroy(copy));
  await provider.templates.create(copy, folder, operation());
  expect(await sh(await provider.connect(copy, operation()), 'ls; npm-tool; pip-tool')).toBe(
    'from npm\nfrom pip\n',
  );
});

it('follows no link, and leaves out what is not an ordinary file', async () => {
  const outside = temporaryFolder({ secret: 'SECRET' });
  const { sandbox, save } = await booted();
  await sh(
    sandbox,
    `cd; ln -s ${outside} link; mkfifo fifo; truncate -s 1G sparse; echo typed > .bash_history
     echo run > program; chmod 6777 program; touch -d @1000000000 program; touch "$(printf 'odd\\377')"
     mkdir locked; echo kept > locked/file; chmod 500 locked
     mkdir deep; for level in $(seq 30); do mkdir up && mv deep up/${'d'.repeat(200)} && mv up deep; done`,
  );
  const saving = operation();
  const home = path.join(await save(saving), 'home');
  expect(readdirSync(home, 'latin1').sort()).toEqual(['deep', 'link', 'locked', 'odd\xff', 'program']);
  expect(readlinkSync(`${home}/link`)).toBe(outside);
  expect(statSync(`${home}/program`)).toMatchObject({ mode: 0o100755, mtimeMs: 1e12 });
  expect([statSync(`${home}/locked`).mode & 0o700, readFileSync(`${home}/locked/file`, 'utf8')]).toEqual([
    0o700,
    'kept\n',
  ]);
  expect(saving.lines).toEqual([expect.stringContaining('lacks 3 items')]);
});

it('copies nothing of this computer while folders and files are swapped for links', async () => {
  const outside = temporaryFolder({ file: 'SECRET' });
  const { sandbox, save } = await booted();
  const swap = `import ctypes, os
os.chdir(os.environ["HOME"]); os.mkdir("a"); open("a/file", "w").write("own"); open("c", "w").write("own")
os.symlink("${outside}", "b"); os.symlink("${outside}/file", "d"); print("swapping", flush=True)
exchange = ctypes.CDLL(None).renameat2
while True: exchange(-100, b"a", -100, b"b", 2); exchange(-100, b"c", -100, b"d", 2)`;
  await screenOf(await sandbox.spawn({ argv: ['python3', '-c', swap] })).shows('swapping');
  const copied = new Set();
  for (let round = 0; round < 60; round++)
    for (const text of Object.values(readFiles(path.join(await save(), 'home')))) copied.add(text);
  expect([...copied]).toEqual(['own']);
});

it('never runs without isolation what was installed in isolation', async () => {
  const { context, environment, save } = await booted();
  const folder = await save();
  environment.PATH = temporaryFolder();
  const exposed = createLocalProvider({ ...context, ...NOTHING_SHIPPED });
  const copy = context.newRef(exposed);
  await expect(exposed.templates.create(copy, folder, operation())).rejects.toMatchObject({
    code: 'refused',
  });
  await exposed.destroy(copy);
  expect(existsSync(path.join(copy.folder, 'local'))).toBe(false);
});
