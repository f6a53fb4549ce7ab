import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

/** A private authority, and a server's certificate from it. `names` are as OpenSSL spells them, such as `DNS:a.test`. */
export function privateAuthority(...names: string[]) {
  const cwd = mkdtempSync(path.join(tmpdir(), 'sandpiper-authority-'));
  const create = (name, ...args) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
    const request = ['req', '-x509', ...key, '-days', '2', '-subj', `/CN=${name}`, '-out', name, ...args];
    execFileSync('openssl', request, { cwd, stdio: 'pipe' });
  };
  create('authority');
  const extensions = [`subjectAltName=${names.join(',')}`, 'basicConstraints=CA:FALSE'];
  create(
    'server',
    '-CA',
    'authority',
    '-CAkey',
    'authority.key',
    ...extensions.flatMap((one) => ['-addext', one]),
  );
  const [ca, cert, key] = ['authority', 'server', 'server.key'].map((name) =>
    readFileSync(path.join(cwd, name), 'utf8'),
  );
  rmSync(cwd, { recursive: true });
  return { ca, server: { cert, key } };
}
