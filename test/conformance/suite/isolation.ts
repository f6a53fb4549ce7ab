// Each test makes something of its own on this computer, shows that it is there, and looks for it from inside.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { readFiles, temporaryFolder } from '../../support/folders';
import { run, sh } from '../../support/processes';
import { type Fixture, HOST_VARIABLE } from './fixture';

/** Answers as a web server would, and counts its visitors. */
async function listen(address) {
  const server = Object.assign(createServer(), { visits: 0 });
  server.on('connection', (socket) => {
    server.visits++;
    socket
      .on('error', () => undefined)
      .resume()
      .end('HTTP/1.0 200 OK\r\n\r\nreached');
  });
  await once(server.listen(address), 'listening');
  onTestFinished(() => void server.close());
  return server;
}

export function describeIsolation(fixture: Fixture) {
  describe('isolation', () => {
    it("can neither read nor change a file of the host's", async () => {
      const folder = temporaryFolder({ secret: 'of the host' });
      const script = 'cat "$1/secret"; echo changed > "$1/secret"; echo new > "$1/new"; echo tried';
      const { stdout } = await run(await fixture.sandbox(), ['sh', '-c', script, 'sh', folder]);
      expect(String(stdout)).toBe('tried\n');
      expect(readFiles(folder)).toEqual({ secret: 'of the host' });
    });

    it("does not see a Unix socket of the host's", async () => {
      const socket = path.join(temporaryFolder(), 'socket');
      await listen({ path: socket });
      expect(existsSync(socket)).toBe(true);
      const { end } = await run(await fixture.sandbox(), ['sh', '-c', 'test -e "$1"', 'sh', socket]);
      expect(end).toEqual({ kind: 'exit', code: 1 });
    });

    it("cannot reach a server on the host's loopback", async () => {
      const server = await listen({ host: '127.0.0.1', port: 0 });
      const url = `http://127.0.0.1:${server.address().port}/`;
      const fetch = `if command -v curl >/dev/null; then curl -sS ${url}; else busybox wget -qO- ${url}; fi`;
      const outside = await promisify(execFile)('sh', ['-c', fetch], { env: { PATH: process.env.PATH } });
      expect(outside.stdout).toBe('reached');

      const { stdout, stderr } = await run(await fixture.sandbox(), ['sh', '-c', fetch]);
      expect(String(stdout)).toBe('');
      expect(String(stderr)).toMatch(/connect/i);
      expect(server.visits).toBe(1);
    });

    it("has no variable of the host's, in any of its processes", async () => {
      expect(process.env[HOST_VARIABLE]).toBeDefined();
      const seen = await sh(await fixture.sandbox(), 'env; cat /proc/[0-9]*/environ 2>/dev/null; true');
      expect(seen).toContain('PATH=');
      expect(seen).not.toContain(HOST_VARIABLE);
    });
  });
}
