import { once } from 'node:events';
import { createServer } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { MAX_ACCEPTED } from '../../../extension/agent/protocol';
import { noise } from '../../support/files-suite';
import { run } from '../../support/processes';
import type { Fixture } from './fixture';

/** Unlike `buffer` alone, this leaves the other half of the connection open. */
const readToEnd = (connection) => buffer(connection.iterator({ destroyOnReturn: false }));

/** A sandbox that is not isolated shares this computer's loopback, and the test listens there itself. */
export function describeSockets(fixture: Fixture, isolated: boolean) {
  let lastPort = 7000;
  let sandbox;

  async function serve(onConnection) {
    if (isolated) {
      await sandbox.listen(++lastPort, onConnection);
      return lastPort;
    }
    const server = createServer({ allowHalfOpen: true }, (socket) =>
      onConnection(socket.on('error', () => {})),
    );
    onTestFinished(() => void server.close());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return server.address().port;
  }

  async function connectedPair() {
    let accept;
    const accepted = new Promise((resolve) => (accept = resolve));
    const ends = await Promise.all([sandbox.dial(await serve(accept)), accepted]);
    onTestFinished(() => ends.forEach((end) => end.destroy()));
    return ends;
  }

  describe('sockets', () => {
    beforeEach(async () => void (sandbox = await fixture.sandbox()));

    it('carry exact bytes both ways, and each half closes by itself', async () => {
      const [client, server] = await connectedPair();
      const bytes = noise(700_001);
      client.end(bytes);
      const request = await readToEnd(server);
      server.end(request);
      expect((await buffer(client)).equals(bytes)).toBe(true);
      await expect.poll(() => [client.closed, server.closed]).toEqual([true, true]);
    });

    it('deliver all that was written before an end, though the writer then lets go', async () => {
      const [client, server] = await connectedPair();
      client.end(Buffer.alloc(300_000), () => client.destroy());
      expect((await readToEnd(server)).length).toBe(300_000);
    });

    it('hold a writer back while nobody reads, and nothing else', async () => {
      const [client, server] = await connectedPair();
      // More than the kernel's buffers hold.
      const size = 16_000_000;
      client.end(Buffer.alloc(size));
      const [other, answering] = await connectedPair();
      other.end('ping');
      expect(String(await readToEnd(answering))).toBe('ping');
      expect(client.writableLength).toBe(size);

      server.destroy();
      await expect.poll(() => client.errored).toBeInstanceOf(Error);
    });

    it('are refused where nothing listens, and for a number that is no port', async () => {
      if (isolated) await expect(sandbox.dial(6999)).rejects.toMatchObject({ code: 'unavailable' });
      for (const port of [0, 65_536, 1.5])
        await expect(sandbox.dial(port)).rejects.toMatchObject({ code: 'usage' });
    });

    if (isolated) describeListening();
    else it("never listen on this computer's ports", () => expect(sandbox.listen).toBeUndefined());
  });

  function describeListening() {
    it("take a connection from one of the sandbox's programs, and keep the port", async () => {
      const port = await serve((connection) =>
        connection.once('data', (line) => connection.end(`got ${line}`)),
      );
      const script = `exec 3<>/dev/tcp/127.0.0.1/${port}; echo hello >&3; cat <&3`;
      const either = `if command -v bash >/dev/null; then bash -c "$0"; else echo hello | nc 127.0.0.1 ${port}; fi`;
      expect(String((await run(sandbox, ['sh', '-c', either, script])).stdout)).toBe('got hello\n');
      await expect(sandbox.listen(port, () => {})).rejects.toMatchObject({ code: 'unavailable' });
    });

    it('let only so many connections in at once, and the next when one ends', async () => {
      const accepted = [];
      const port = await serve((connection) => accepted.push(connection));
      const clients = await Promise.all(Array.from({ length: MAX_ACCEPTED + 2 }, () => sandbox.dial(port)));
      onTestFinished(() => [...clients, ...accepted].forEach((end) => end.destroy()));
      await expect.poll(() => accepted.length).toBeGreaterThanOrEqual(MAX_ACCEPTED);
      await run(sandbox, ['true']);
      expect(accepted.length).toBe(MAX_ACCEPTED);
      accepted[0].destroy();
      await expect.poll(() => accepted.length).toBe(MAX_ACCEPTED + 1);
    });

    it('end with the link, which frees the port for the next one', async () => {
      const [client] = await connectedPair();
      const reading = text(client).catch((error) => error);
      await fixture.disconnect();
      sandbox = await fixture.sandbox();
      expect(await reading).toMatchObject({ code: 'unavailable' });
      await sandbox.listen(lastPort, (connection) => connection.end('again'));
      expect(await text(await sandbox.dial(lastPort))).toBe('again');
    });
  }
}
