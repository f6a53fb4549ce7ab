// What the image promises its user, checked in the real machine.
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { run as runProgram } from '../support/processes';
import { THOROUGH } from '../support/thorough';
import { sh, V86Bench } from '../support/v86';

const bench = new V86Bench().warmed();
let ref, sandbox;
beforeAll(async () => ({ ref, sandbox } = await bench.boot()));
afterAll(() => bench.dispose());

const run = (script) => sh(sandbox, `set -eo pipefail\n${script}`);

async function restart() {
  await bench.provider.stop(ref);
  sandbox = await bench.start(ref);
}

async function openTerminal(argv) {
  const process = await sandbox.spawn({ argv, terminal: { columns: 80, rows: 24 } });
  onTestFinished(() => process.dispose());
  let screen = '';
  process.stdout.setEncoding('utf8').on('data', (text) => (screen += text));
  return { process, screen: () => screen };
}

/** Answers in the place of a proxy, for a repository that holds one package. */
async function serveAsProxy(port, deb, control) {
  const sha256 = createHash('sha256').update(deb).digest('hex');
  const files = {
    '/Packages': `${control}Filename: hello.deb\nSize: ${deb.length}\nSHA256: ${sha256}\n`,
    '/hello.deb': deb,
  };
  const server = createServer((request, response) => {
    const content = files[new URL(request.url).pathname];
    response.statusCode = content ? 200 : 404;
    response.end(content);
  });
  await sandbox.listen(port, (connection) => server.emit('connection', connection));
}

test('commands run as root in the workspace, in UTF-8, with the usual tools', async () => {
  expect(
    await run('echo $(uname -m) $(whoami) $HOME $PWD $(printf é漢 | wc -m) $(tput -T xterm-256color colors)'),
  ).toBe('i686 root /root /workspace 2 256\n');
  const pipeline = `echo a b | gzip | zcat | sed s/b/c/ | awk '{ print $2 }' | grep c | xargs echo | less`;
  expect(await run(`${pipeline}; ps -o comm= 1; which find tar editor vi`)).toBe(
    'c\ninit\n/usr/bin/find\n/usr/bin/tar\n/usr/bin/editor\n/usr/bin/vi\n',
  );
});

test('it has ssh, time zones and the short name of python', async () => {
  expect(
    await run('ssh -G example.test | grep ^port; TZ=Asia/Tokyo date -d @0 +%H; date +%Z; python -V'),
  ).toMatch(/^port 22\n09\nUTC\nPython 3/);
});

test("its own name resolves, also once it has another, and the user's hosts come first", async () => {
  const lookUp = 'getent hosts "$(hostname)" | xargs';
  expect(await run(lookUp)).toBe(`127.0.0.2 ${ref.name}\n`);
  expect(await run(`hostname other; ${lookUp}`)).toBe('127.0.0.2 other\n');
  expect(await run(`echo 127.0.0.9 other >> /etc/hosts; ${lookUp}`)).toBe('127.0.0.9 other\n');
});

test.each([
  [['cargo', 'build'], 'apt install cargo'],
  [['bash', '-lc', 'yarn'], 'npm install -g yarn'],
  [['bash', '-ic', 'go'], 'apt install golang-go'],
  [['no-such-$(tool)'], 'no-such-$(tool): command not found\nIf Debian has it'],
])('%j says how to get what is missing', async (argv, advice) => {
  const { stderr, end } = await runProgram(sandbox, argv);
  expect(end).toEqual({ kind: 'exit', code: 127 });
  for (const words of [advice, 'network', '--provider auto']) expect(String(stderr)).toContain(words);
});

test("node starts from its snapshot, which leaves no trace, and npm's compiled code fits it", async () => {
  const program = `
    const npm = "/usr/local/lib/node_modules/npm";
    const [start, middle, end] = require(npm + "/code-cache.json")["lib/npm.js"].offsets;
    const bytes = fs.readFileSync(npm + "/code-cache.bin");
    const script = new vm.Script(bytes.toString("utf8", start, middle), { cachedData: bytes.subarray(middle, end) });
    const started = fs.readFileSync("/proc/self/environ", "utf8").includes("--snapshot-blob");
    console.log(started, process.env.NODE_OPTIONS, process.execArgv[0], process.env["odd-name"], script.cachedDataRejected);
    v8.setFlagsFromString("--expose-gc");
    vm.runInNewContext("gc")();`;
  expect(await run(`env odd-name=kept node -e '${program}'`)).toBe('true undefined -e kept false\n');
});

test('node goes without the snapshot where that would not fit', async () => {
  // A stand-in shows what Node would be given, and spares five slow starts.
  const script = `
    printf '#!/bin/sh\\necho "[$NODE_OPTIONS]"' > /tmp/stand-in; chmod +x /tmp/stand-in
    busybox mount --bind /tmp/stand-in /usr/bin/node; trap 'busybox umount /usr/bin/node' EXIT
    node script --option; node --expose-gc script; node -e 0 --jitless; NODE_OPTIONS=--jitless node script
    snapshot=/usr/lib/sandpiper/node.snapshot; touch -r $snapshot /tmp/time
    touch $snapshot; node script; touch -r /tmp/time $snapshot`;
  expect(await run(script)).toMatch(/^\[--snapshot-blob=\S+\]\n\[\]\n\[\]\n\[--jitless\]\n\[\]\n$/);
});

test('only the first shell says what the machine is good for', async () => {
  const screens = [];
  for (let count = 0; count < 2; count++) {
    const { screen } = await openTerminal(sandbox.shell);
    await expect.poll(screen).toContain('# ');
    screens.push(screen());
  }
  expect(screens.map((screen) => screen.includes('heavy builds'))).toEqual([true, false]);
});

test('git commits and clones', async () => {
  const script = `
    cd /tmp; git init -q repo; cd repo; echo one > file; git add file
    git -c user.name=Test -c user.email=test@example.com commit -qm first
    git clone -q . ../copy; cat ../copy/file; git -C ../copy log --format=%s`;
  expect(await run(script)).toBe('one\nfirst\n');
});

test('nano edits a file', async () => {
  const { process, screen } = await openTerminal(['nano', '/tmp/note']);
  await expect.poll(screen).toContain('Write Out');
  process.stdin.write('héllo\x13\x18');
  expect(await process.ended).toEqual({ kind: 'exit', code: 0 });
  expect(await run('cat /tmp/note')).toBe('héllo\n');
});

test('python3 serves curl over loopback, knows the certificate authorities, and comes compiled', async () => {
  const program = `
import socket, ssl, subprocess
server = socket.create_server(("127.0.0.1", 0))
curl = subprocess.Popen(["curl", "-sS", f"http://localhost:{server.getsockname()[1]}"])
client, _ = server.accept()
client.recv(4096)
authorities = open(ssl.get_default_verify_paths().cafile).read().count("\\n-----END CERTIFICATE-----\\n")
client.sendall(f"HTTP/1.0 200 OK\\r\\n\\r\\n{authorities > 100}".encode())
client.close()
exit(curl.wait())`;
  expect(await run(`python3 -c '${program}'; find /usr/lib/python3.11 -name '*.pyc' -newer /run/lock`)).toBe(
    'True',
  );
});

test("dpkg's records match what is installed", async () => {
  const script = 'dpkg --audit; dpkg --search /usr/bin/git; dpkg --verify nano | grep -v /usr/share/ || true';
  expect(await run(script)).toBe('git: /usr/bin/git\n');
});

test('a renamed system folder outlasts a restart, as does the home folder', async () => {
  // Unlike GNU's mv, dpkg does not copy a folder that cannot be renamed.
  await run(`perl -e 'rename "/usr/share/nano", "/usr/share/moved" or die $!'; echo kept > ~/file`);
  await restart();
  expect(await run('cat ~/file; ls /usr/share/moved/c.*')).toBe('kept\n/usr/share/moved/c.nanorc\n');
});

// test/service/network.test.ts always installs a plain package.
if (THOROUGH) {
  test('apt runs the scripts and triggers of a package, and their work outlasts a restart', async () => {
    await run(`
    cd /tmp; mkdir -p hello/DEBIAN hello/usr/bin
    printf '%s\\n' 'Package: hello' 'Version: 1' 'Architecture: all' 'Depends: libc6 (>= 2.36), python3' \\
      'Maintainer: Test <test@example.com>' 'Description: greets' > hello/DEBIAN/control
    printf '#!/bin/sh\\nuseradd --system greeter\\n' > hello/DEBIAN/postinst
    echo 'activate-noawait ldconfig' > hello/DEBIAN/triggers
    printf '#!/bin/sh\\necho hello\\n' > hello/usr/bin/hello
    chmod +x hello/DEBIAN/postinst hello/usr/bin/hello
    dpkg-deb -Zgzip --build hello
    echo 'deb [trusted=yes] http://packages.example ./' > /etc/apt/sources.list`);
    await serveAsProxy(
      3128,
      Buffer.from(await run('base64 /tmp/hello.deb'), 'base64'),
      await run('cat /tmp/hello/DEBIAN/control'),
    );
    const output = await run(
      'export http_proxy=http://127.0.0.1:3128; apt-get update; apt-get install -y hello',
    );
    expect(output).toContain('Processing triggers for libc-bin');

    await restart();
    const script = `hello; id -nu greeter; dpkg-query -Wf '\${db:Status-Status}\\n' hello`;
    expect(await run(script)).toBe('hello\ngreeter\ninstalled\n');
  });
}
