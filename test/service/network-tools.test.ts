// Real tools, with nothing set up for them, against real servers behind the network list.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:https';
import { tmpdir, userInfo } from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { temporaryFolder, writeFiles } from '../support/folders';
import { privateAuthority } from '../support/network/certificates';
import { packGuestTools } from '../support/network/guest-tools';
import { sandpiperWithInternet } from '../support/network/internet';
import { startPostgres } from '../support/network/postgres';
import { IMAGE, importDebian, startPodman } from '../support/podman';
import { startSshd } from '../support/sshd';
import { scaled, THOROUGH } from '../support/thorough';
import { packageFiles } from '../support/v86-projects';

const folder = mkdtempSync(path.join(tmpdir(), 'sandpiper-site-'));
const JAVA = `class Get {
  public static void main(String[] given) throws Exception {
    new java.net.URL(given[0]).openStream().transferTo(System.out);
  }
}`;
const SSH =
  'ssh -i /tmp/key -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o KexAlgorithms=curve25519-sha256';

/** The entry that each needs, and a script that prints "hello" once it has got through. */
const TOOLS = {
  npm: ['npm.test', `npm install --no-audit --registry https://npm.test/npm/ doubler >&2 && echo hello`],
  pip: [
    'pip.test',
    'python3 -m pip install --retries 0 -t . -i https://pip.test/simple/ doubler >&2 && echo hello',
  ],
  'git over https': ['git.test', 'git clone -q https://git.test/project.git && cat project/readme'],
  'git over ssh': [
    'ssh.test:22',
    `umask 77; echo "$KEY" > /tmp/key; GIT_SSH_COMMAND='${SSH}' git clone -q ${userInfo().username}@ssh.test:${folder}/project.git && cat project/readme`,
  ],
  fetch: [
    'fetch.test',
    `node -e 'fetch("https://fetch.test/source/readme").then((r) => r.text()).then(console.log)'`,
  ],
  java: ['java.test', 'java -Xint -cp /workspace Get https://java.test/source/readme'],
  psql: [
    'db.test:5432',
    `set -- /usr/lib/postgresql/*/bin/psql; "$1" -h db.test -U test -Atc "select 'hello'" postgres`,
  ],
  nc: ['nc.test:22', `nc nc.test 22 -e sh -c 'head -n 1 > banner' && grep -q OpenSSH banner && echo hello`],
};
const REAL = Object.keys(TOOLS).filter((tool) => tool !== 'nc');

let sandpiper, site, sshd, postgres, podman, packages;
beforeAll(async () => {
  const { ca, server } = privateAuthority(
    ...['npm', 'pip', 'git', 'fetch', 'java'].map((name) => `DNS:${name}.test`),
  );
  writeFiles(folder, { 'source/readme': 'hello\n', 'Get.java': JAVA, 'ca.pem': ca });
  const prepare = `
    cd source; git init -q; git add .; git -c user.name=Tests -c user.email=tests@sandpiper.invalid commit -qm first
    cd ..; git clone -q --bare source project.git; git -C project.git update-server-info; javac --release 17 Get.java`;
  execFileSync('sh', ['-ec', prepare], { cwd: folder, stdio: 'pipe' });
  site = createServer(server, (request, response) => {
    const file = path.join(folder, request.url.replace(/\?.*/, ''));
    const [type = 'text/plain', content = existsSync(file) && readFileSync(file)] =
      packages[request.url] ?? [];
    response.writeHead(content ? 200 : 404, { 'content-type': type }).end(content || '');
  }).listen(0, '127.0.0.1');
  [sshd, postgres, podman] = await Promise.all([
    startSshd(),
    startPostgres(),
    startPodman(),
    once(site, 'listening'),
  ]);
  // git cannot bear a start-up file that prints.
  writeFiles(sshd.home, { '.bashrc': '' });
  sandpiper = await sandpiperWithInternet(
    { 443: site.address().port, 22: sshd.port, 5432: postgres.port },
    {
      ...podman.environment,
      SSL_CERT_FILE: path.join(folder, 'ca.pem'),
      KEY: readFileSync(path.join(sshd.folder, 'user'), 'utf8'),
    },
  );
});

afterAll(async () => {
  await sandpiper.dispose();
  await Promise.all([site.close(), sshd.dispose(), postgres.dispose(), podman.dispose()]);
  rmSync(folder, { recursive: true });
});

describe.each([
  ['local', REAL],
  ['v86', scaled(['git over ssh'], REAL)],
  ['container', scaled(['nc'], REAL)],
])('%s', { timeout: scaled(180_000, 900_000) }, (name, tools) => {
  test('boots, with a private authority of mine to trust', async () => {
    packages = packageFiles('https://npm.test');
    const image = async () => (THOROUGH ? importDebian(podman, { user: 0, withGitAndPip: true }) : IMAGE);
    const options = name === 'container' ? ['-o', 'engine=podman', '--image', await image()] : [];
    await sandpiper.ok(['boot', '--provider', name, '--name', name, '--env', 'KEY', ...options]);
    const receive = (script, input) => sandpiper.ok(['exec', name, '--', 'sh', '-c', script], { input });
    await receive('cat > Get.class', readFileSync(path.join(folder, 'Get.class')));
    if (!THOROUGH || name === 'local') return;
    const link = 'ln -s /usr/lib/jvm/java-17-openjdk-i386/bin/java /usr/bin';
    await receive(`tar -x -C / --skip-old-files && ${link}`, await packGuestTools(temporaryFolder()));
    // Java is found, and given the authorities, when the sandbox is next connected to.
    await sandpiper.ok(['pause', name]);
  });

  test.each(tools)('%s is refused, with a trace, and gets through once its host is allowed', async (tool) => {
    const [entry, script] = TOOLS[tool];
    const run = () => sandpiper.run(['exec', name, '--', 'sh', '-c', `cd "$(mktemp -d)"; ${script}`]);
    const refused = await run();
    expect(refused.code).not.toBe(0);
    expect(refused.stderr).toContain(`Blocked: ${entry.replace(/:.*/, '')}`);
    await sandpiper.ok(['network', name, '--allow', entry]);
    const allowed = await run();
    expect(allowed.stdout.trim(), allowed.stderr).toBe('hello');
  });
});
