// A real PostgreSQL server on loopback, which lets the user "test" in.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';

const INSTALLED = '/usr/lib/postgresql';
const NOBODY = 65_534;

export async function startPostgres() {
  const bin = path.join(INSTALLED, readdirSync(INSTALLED).at(-1), 'bin');
  const cwd = mkdtempSync(path.join(tmpdir(), 'sandpiper-postgres-'));
  chmodSync(cwd, 0o777);
  // It refuses to run as root.
  const options = { cwd, env: {}, ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  await promisify(execFile)(`${bin}/initdb`, ['--no-sync', '-A', 'trust', '-U', 'test', 'data'], options);

  const finder = createServer().listen(0, '127.0.0.1');
  await once(finder, 'listening');
  const { port } = finder.address();
  await once(finder.close(), 'close');
  const server = spawn(
    `${bin}/postgres`,
    ['-D', 'data', '-F', '-h', '127.0.0.1', '-p', `${port}`, '-k', ''],
    options,
  );
  await new Promise((resolve, reject) => {
    createInterface({ input: server.stderr }).on(
      'line',
      (line) => line.includes('ready to accept') && resolve(0),
    );
    server.once('exit', () => reject(new Error('PostgreSQL did not start.')));
  });
  return {
    port,
    async dispose() {
      server.kill('SIGQUIT');
      await once(server, 'exit');
      rmSync(cwd, { recursive: true });
    },
  };
}
