import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { interleaved, record, ROUNDS } from './measure';

const MB = 500;
const REQUESTS = 1000;

/** `/fast` answers at once. `/far` is a server on a gigabit link, 5 ms away. */
const SERVER = `
const block = Buffer.alloc(2 ** 20);
const wait = (ms) => require('timers/promises').setTimeout(ms);
const server = require('http').createServer(async ({ url }, response) => {
  const isFar = url.startsWith('/far');
  if (isFar) await wait(5);
  if (!url.includes('large')) return response.end('small');
  response.setHeader('content-length', ${MB} * block.length);
  for (let sent = 0, start = performance.now(); sent < ${MB}; sent++) {
    const early = start + (sent * block.length) / 125000 - performance.now();
    if (isFar && early > 0) await wait(early);
    if (!response.write(block)) await require('events').once(response, 'drain');
  }
  response.end();
}).listen(0, '127.0.0.1', () => console.log(String(server.address().port)));`;

test('traffic through the network list', async () => {
  const server = spawn(process.execPath, ['-e', SERVER]);
  onTestFinished(() => void server.kill());
  const host = `127.0.0.1:${String(await once(server.stdout, 'data')).trim()}`;
  const sandpiper = Sandpiper.forTest();
  await sandpiper.ok(['boot', '--provider', 'local', '--name', 'box', '--allow', host]);

  const works = {
    [`A ${MB} MB download`]: ['large', MB * 2 ** 20],
    [`${REQUESTS.toLocaleString('en')} small requests`]: [`[1-${REQUESTS}]`, REQUESTS * 'small'.length],
  };
  for (const [where, link] of [
    ['far', 'a gigabit link of 5 ms'],
    ['fast', 'loopback'],
  ]) {
    for (const [work, [path, bytes]] of Object.entries(works)) {
      const script = `curl -sSf -o /dev/null -w '%{time_total} %{size_download}\\n' 'http://${host}/${where}/${path}'`;
      const total = (output) => {
        const rows = output
          .trim()
          .split('\n')
          .map((line) => line.split(' ').map(Number));
        expect(rows.reduce((sum, [, size]) => sum + size, 0)).toBe(bytes);
        return rows.reduce((sum, [seconds]) => sum + seconds * 1000, 0);
      };
      const { inside, direct } = await interleaved(ROUNDS, {
        inside: async () => total(await sandpiper.sh('box', script)),
        direct: async () =>
          total(
            (await promisify(execFile)('sh', ['-c', script], { env: { PATH: process.env.PATH } })).stdout,
          ),
      });
      record({
        work: `${work} on \`local\`, over ${link}`,
        samples: inside,
        peer: { name: 'direct', samples: direct },
        atMost: 1.5,
      });
    }
  }
});
