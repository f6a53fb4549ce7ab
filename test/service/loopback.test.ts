import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Sandpiper } from '../support/cli';
import { temporaryFolder } from '../support/folders';
import { LOCAL_AND_V86 } from '../support/thorough';

async function serve(words) {
  const server = createServer((_request, response) => response.end(words));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

test.each(LOCAL_AND_V86)('%s: a listed service of mine is at the same address inside', async (provider) => {
  const sandpiper = Sandpiper.forTest().warmed();
  const [mirror, database] = [await serve('mirror'), await serve('database')];
  const fetched = () =>
    sandpiper.sh(
      'box',
      `for at in ${mirror} ${database}; do curl -s http://$at/ || printf closed; echo; done`,
    );

  await sandpiper.ok(['boot', '--provider', provider, '--name', 'box', '--allow', mirror]);
  expect(await fetched()).toBe('mirror\nclosed\n');
  await sandpiper.ok(['network', 'box', '--allow', database, '--revoke', mirror]);
  expect(await fetched()).toBe('closed\ndatabase\n');
  await sandpiper.ok(['service', 'stop']);
  expect(await fetched()).toBe('closed\ndatabase\n');
});

test('run tells how to allow a blocked host without naming its sandbox, which is gone by then', async () => {
  const sandpiper = Sandpiper.forTest();
  // It is blocked, so it is never looked up.
  const argv = ['run', '--provider', 'local', '--', 'curl', '-s', 'http://unknown.invalid/'];
  expect((await sandpiper.run(argv, { cwd: temporaryFolder() })).stderr).toContain(
    'To allow: add --allow unknown.invalid',
  );
});
