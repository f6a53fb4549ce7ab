import { expect, test } from 'vitest';
import { Environments, withoutCredentials } from '../../../extension/service/access/environments';

test.each([
  ['unix:///run/user/1000/a@b.sock', 'unix:///run/user/1000/a@b.sock'],
  ['desktop-linux', 'desktop-linux'],
  ['tcp://engine.test:2376', 'tcp://engine.test:2376'],
  [
    'ssh://me@engine.test:22/run/podman.sock?secure=true',
    'ssh://me@engine.test:22/run/podman.sock?secure=true',
  ],
  ['ssh://me:p@ss/word@engine.test', 'ssh://me:[secret]@engine.test'],
  ['https://token@api.test/v1', 'https://[secret]@api.test/v1'],
  ['https://api.test/v1?key=1', 'https://api.test/v1?[secret]'],
])('%s is stored as %s', (address, stored) => {
  expect(withoutCredentials(address)).toBe(stored);
});

test("of one client's variables, only its SSH agent serves another", () => {
  const [window, command] = [{}, {}];
  const clients = { all: [window, command] };
  const environments = new Environments(clients);
  environments.add(window, { LANG: 'C', EMPTY: '' });
  environments.add(command, { LC_TIME: 'de_DE', SSH_AUTH_SOCK: '/agent' });
  expect(environments.current).toEqual({ LC_TIME: 'de_DE', SSH_AUTH_SOCK: '/agent' });
  clients.all = [window];
  expect(environments.current).toEqual({ LANG: 'C', SSH_AUTH_SOCK: '/agent' });
});

test('a message loses the credentials in its addresses, and keeps the user of an SSH address', () => {
  const { redact } = new Environments({ all: [] });
  expect(redact('ssh://USER@HOST, git+ssh://me:pass@a, https://token@b or s3://key:pass@c')).toBe(
    'ssh://USER@HOST, git+ssh://me:[secret]@a, https://[secret]@b or s3://[secret]@c',
  );
});
